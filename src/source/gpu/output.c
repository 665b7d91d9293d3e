/* How GPUs are shown as text: in `check`, `top` and `topo`. */
#include "source/gpu/output.h"

#include "base/table.h"
#include "base/text.h"

struct cell {
	char text[40];
};

/* Empty if the number is unknown. */
static struct cell number(double value)
{
	struct cell cell = {""};

	if (value >= 0)
		TEXT_FORMAT(cell.text, "%.0f", value);
	return cell;
}

/* "17/18". Empty unless there is a whole. */
static struct cell part_of(double part, double whole)
{
	struct cell cell = {""};

	if (whole > 0)
		TEXT_FORMAT(cell.text, "%s/%.0f", part < 0 ? "?" : number(part).text, whole);
	return cell;
}

static const char *note_of(const struct gpu *gpu)
{
	if (gpu->state != GPU_ANSWERED)
		return gpu->state == GPU_LOST ? "lost" : "no answer";
	for (const struct slowdown *slowdown = gpu_slowdowns;
	     gpu->clock_reasons > 0 && slowdown->bit; slowdown++)
		if (gpu->clock_reasons & slowdown->bit)
			return slowdown->name;
	return gpu->mig == 1 ? "MIG" : "";
}

static void write_table(struct buf *out, const struct node_view *view)
{
	const struct gpu_reading *reading = gpu_current_reading(view->snapshot);
	struct table table = {.right = 0x38};

	if (!reading->count)
		return;
	TABLE_ROW(&table, "GPU", "MODEL", "SERIAL", "TEMP", "WATTS", "NVLINKS", "NOTE");
	for (const struct gpu *gpu = reading->gpus; gpu < reading->gpus + reading->count; gpu++)
		TABLE_ROW(&table, gpu->pci, gpu->model, gpu->serial,
			  number((double)gpu->temperature).text,
			  part_of((double)gpu->power / 1000, (double)gpu->power_limit / 1000).text,
			  part_of(gpu_nvlinks_up(gpu), (double)gpu->nvlink_count).text,
			  note_of(gpu));
	buf_putc(out, '\n');
	table_finish(&table, out);
}

static void summarise(struct buf *line, const struct node_view *view)
{
	const struct gpu_reading *reading = gpu_current_reading(view->snapshot);

	if (reading->driver[0])
		buf_printf(line, ", NVIDIA driver %s", reading->driver);
}

static void describe_function(struct buf *out, const struct snapshot *snapshot, const char *address)
{
	const struct gpu *gpu = gpu_find(gpu_current_reading(snapshot), address);

	if (!gpu)
		return;
	if (gpu->index >= 0)
		buf_printf(out, " %d", (int)gpu->index);
	if (gpu->model[0])
		buf_printf(out, ", %s", gpu->model);
	if (gpu->nvlink_count > 0)
		buf_printf(out, ", %s NVLinks",
			   part_of(gpu_nvlinks_up(gpu), (double)gpu->nvlink_count).text);
	if (gpu->state != GPU_ANSWERED)
		buf_printf(out, ", %s", note_of(gpu));
}

static void add_top_row(struct table *table, const json_t *gpu)
{
	const char *state = json_get_text(gpu, "state");
	const char *slowdown =
		json_string_value(json_array_get(json_object_get(gpu, "slowdowns"), 0));

#define VALUE(key) json_get_real(gpu, key, UNKNOWN)
	TABLE_ROW(table, json_get_text(gpu, "pci"), number(VALUE("utilization")).text,
		  number(VALUE("sm_clock_mhz")).text,
		  part_of(VALUE("memory_used_bytes") / 0x1p30, VALUE("memory_total_bytes") / 0x1p30)
			  .text,
		  number(VALUE("temperature")).text,
		  part_of(VALUE("power_watts"), VALUE("power_limit_watts")).text,
		  part_of(VALUE("nvlinks_up"), VALUE("nvlink_count")).text,
		  !text_equal(state, "answered") ? state
		  : slowdown			 ? slowdown
						 : "");
#undef VALUE
}

static void write_top(struct buf *out, const json_t *node)
{
	const json_t *gpus = json_object_get(node, "gpus");
	struct table table = {.right = 0x7e};

	if (!json_array_size(gpus))
		return;
	TABLE_ROW(&table, "GPU", "BUSY %", "MHz", "GiB", "TEMP", "WATTS", "NVLINKS", "NOTE");
	for (size_t i = 0; i < json_array_size(gpus); i++)
		add_top_row(&table, json_array_get(gpus, i));
	buf_putc(out, '\n');
	table_finish(&table, out);
}

const struct source_output gpu_output = {
	.json = gpu_write_json,
	.table = write_table,
	.summary = summarise,
	.describe_function = describe_function,
	.top = write_top,
	.metrics = gpu_write_metrics,
	.exporter_path = "/metrics/dcgm_exporter",
	.exporter_metrics = gpu_write_dcgm_metrics,
	.learn = gpu_learn,
};
