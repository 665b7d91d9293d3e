/*
 * A kernel module that makes faults for which QEMU has no device. It registers a memory controller
 * with the real EDAC core. Writing a number to one of its parameters reports that many errors, or
 * spins for that many seconds.
 */
#include <linux/edac.h>
#include <linux/module.h>
#include <linux/platform_device.h>

/* drivers/edac/edac_mc.h is not among the packaged headers. */
struct mem_ctl_info *edac_mc_alloc(unsigned number, unsigned layer_count,
				   struct edac_mc_layer *layers, unsigned private_size);
int edac_mc_add_mc_with_groups(struct mem_ctl_info *controller,
			       const struct attribute_group **groups);
void edac_mc_handle_error(enum hw_event_mc_err_type type, struct mem_ctl_info *controller,
			  u16 count, unsigned long page, unsigned long offset,
			  unsigned long syndrome, int top, int middle, int low, const char *message,
			  const char *detail);

static struct mem_ctl_info *controller;

static int report(const char *text, const struct kernel_param *parameter)
{
	edac_mc_handle_error((long)parameter->arg, controller, simple_strtoul(text, NULL, 10), 1, 0,
			     0, 0, -1, -1, "read error", "");
	return 0;
}

static int spin(const char *text, const struct kernel_param *parameter)
{
	unsigned long end = jiffies + simple_strtoul(text, NULL, 10) * HZ;

	preempt_disable();
	while (time_before(jiffies, end))
		cpu_relax();
	preempt_enable();
	return 0;
}

static const struct kernel_param_ops report_ops = {.set = report}, spin_ops = {.set = spin};
module_param_cb(corrected, &report_ops, (void *)HW_EVENT_ERR_CORRECTED, 0200);
module_param_cb(uncorrected, &report_ops, (void *)HW_EVENT_ERR_UNCORRECTED, 0200);
module_param_cb(spin, &spin_ops, NULL, 0200);

static int __init start(void)
{
	struct edac_mc_layer slots = {EDAC_MC_LAYER_SLOT, 1, true};
	struct platform_device *device = platform_device_register_simple("faults", 0, NULL, 0);

	if (IS_ERR(device) || !(controller = edac_mc_alloc(0, 1, &slots, 0)))
		return -ENOMEM;
	controller->pdev = &device->dev;
	controller->mod_name = controller->ctl_name = controller->dev_name = "faults";
	controller->dimms[0]->nr_pages = 1024;
	controller->dimms[0]->grain = 8;
	strscpy(controller->dimms[0]->label, "CPU0 DIMM A1", sizeof controller->dimms[0]->label);
	return edac_mc_add_mc_with_groups(controller, NULL) ? -ENODEV : 0;
}

module_init(start);
/* The kernel gives EDAC's functions only to a module with such a tag. */
MODULE_LICENSE("GPL and additional rights");
