/* guids: the one subcommand that reads the node. */
#include <string.h>

#include "base/clock.h"
#include "cmd/ripstop-lease/commands.h"
#include "reader/node.h"

#define READ_DEADLINE (10 * SECOND)

/* A line that silently lacked a port would cut that port off from every job. */
static int write_device(const struct device *device, struct buf *out, struct error *err)
{
	if (device->hung_file[0])
		return error_set(err, "%s does not answer a read of %s", device->name,
				 device->hung_file);
	for (size_t i = 0; i < device->port_count; i++) {
		const struct port *port = &device->ports[i];

		if (port->link_layer != LINK_INFINIBAND)
			continue;
		if (!port->guid[0])
			return error_set(err, "cannot read the GUID of %s", port->name);
		buf_printf(out, " %s", port->guid);
	}
	return 0;
}

static int write_line(const struct snapshot *snapshot, const char *name, struct buf *out,
		      struct error *err)
{
	if (snapshot->unreadable[0])
		return error_set(err, "%s", snapshot->unreadable);
	if (!name && !snapshot->hostname[0])
		return error_set(err, "cannot read this node's name; give it with --name");
	if (name)
		buf_clean(out, name);
	else
		buf_add(out, snapshot->hostname, strcspn(snapshot->hostname, "."));
	for (size_t i = 0; i < snapshot->device_count; i++) {
		const struct device *device = &snapshot->devices[i];

		if (device_counts(snapshot, device) && write_device(device, out, err) < 0)
			return -1;
	}
	buf_putc(out, '\n');
	return 0;
}

int cmd_guids(struct context *context)
{
	struct node_options options = {.root = "/", .deadline = READ_DEADLINE};
	const char *name = NULL;
	const struct flag flags[] = {
		{"name", "NAME", "the scheduler's name for this node; default: its short host name",
		 .text = &name},
		{"root", "DIR", "read this tree instead of /", .text = &options.root},
		{0},
	};
	struct buf out = {0};
	struct node *node;
	int rc;

	cli_parse(&(struct cli){"ripstop lease guids [OPTION...]",
				"Prints this node's name and the GUIDs of its InfiniBand ports.",
				flags},
		  context->argc, context->argv);
	if (!(node = node_create(&options, &context->err)))
		return context_exit_status(context, -1);
	node_sweep(node, SWEEP_STATE | SWEEP_CONFIG);
	rc = write_line(node_snapshot(node), name, &out, &context->err);
	node_destroy(node);
	if (rc == 0)
		return cli_print(&out, 0);
	buf_free(&out);
	return context_exit_status(context, -1);
}
