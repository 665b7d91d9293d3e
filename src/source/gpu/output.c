/* How GPUs are shown as text: in `check`, `status`, `top` and `topo`. */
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

/* What the tables show of a GPU. `check` has it from the reading, and the others from JSON. */
struct row {
	const char *pci, *model, *serial;
	struct cell temperature, watts, nvlinks;
	const char *note;
};

/* The one thing that most needs saying. `slowdown` may be NULL. */
static const char *note_of(const char *state, const char *error, const char *slowdown, bool mig)
{
	if (!text_equal(state, gpu_state_names[GPU_ANSWERED]))
		return text_equal(state, gpu_state_names[GPU_LOST]) ? "lost" : "no answer";
	if (error[0])
		return "a call failed";
	if (slowdown)
		return slowdown;
	return mig ? "MIG" : "";
}

static struct row row_of(const struct gpu *gpu)
{
	const struct slowdown *slowdown = gpu_slowdowns;

	while (slowdown->bit && (gpu->clock_reasons < 0 || !(gpu->clock_reasons & slowdown->bit)))
		slowdown++;
	return (struct row){
		gpu->pci,
		gpu->model,
		gpu->serial,
		number((double)gpu->temperature),
		part_of((double)gpu->power / 1000, (double)gpu->power_limit / 1000),
		part_of(gpu_nvlinks_up(gpu), (double)gpu->nvlink_count),
		note_of(gpu_state_names[gpu->state], gpu->error, slowdown->name, gpu->mig == 1),
	};
}

static double value_of(const json_t *gpu, const char *key)
{
	return json_get_real(gpu, key, UNKNOWN);
}

static struct row row_of_json(const json_t *gpu)
{
	return (struct row){
		json_get_text(gpu, "pci"),
		json_get_text(gpu, "model"),
		json_get_text(gpu, "serial"),
		number(value_of(gpu, "temperature")),
		part_of(value_of(gpu, "power_watts"), value_of(gpu, "power_limit_watts")),
		part_of(value_of(gpu, "nvlinks_up"), value_of(gpu, "nvlink_count")),
		note_of(json_get_text(gpu, "state"), json_get_text(gpu, "error"),
			json_string_value(json_array_get(json_object_get(gpu, "slowdowns"), 0)),
			json_is_true(json_object_get(gpu, "mig"))),
	};
}

static struct table start_table(struct buf *out)
{
	struct table table = {.right = 0x38};

	buf_putc(out, '\n');
	TABLE_ROW(&table, "GPU", "MODEL", "SERIAL", "TEMP", "WATTS", "NVLINKS", "NOTE");
	return table;
}

static void add_row(struct table *table, struct row row)
{
	TABLE_ROW(table, row.pci, row.model, row.serial, row.temperature.text, row.watts.text,
		  row.nvlinks.text, row.note);
}

static void write_table(struct buf *out, const struct node_view *view)
{
	const struct gpu_reading *reading = gpu_current_reading(view->snapshot);
	struct table table;

	if (!reading->count)
		return;
	table = start_table(out);
	for (size_t i = 0; i < reading->count; i++)
		add_row(&table, row_of(&reading->gpus[i]));
	table_finish(&table, out);
}

static void write_status(struct buf *out, const json_t *node)
{
	const json_t *gpus = json_object_get(node, "gpus");
	struct table table;

	if (!json_array_size(gpus))
		return;
	table = start_table(out);
	for (size_t i = 0; i < json_array_size(gpus); i++)
		add_row(&table, row_of_json(json_array_get(gpus, i)));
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
		buf_printf(out, ", %s NVLinks", row_of(gpu).nvlinks.text);
	if (gpu->state != GPU_ANSWERED)
		buf_printf(out, ", %s", row_of(gpu).note);
}

static void add_top_row(struct table *table, const json_t *gpu)
{
	struct row row = row_of_json(gpu);
	struct cell memory = part_of(value_of(gpu, "memory_used_bytes") / 0x1p30,
				     value_of(gpu, "memory_total_bytes") / 0x1p30);

	TABLE_ROW(table, row.pci, number(value_of(gpu, "utilization")).text,
		  number(value_of(gpu, "sm_clock_mhz")).text, memory.text, row.temperature.text,
		  row.watts.text, row.nvlinks.text, row.note);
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
	.status = write_status,
	.top = write_top,
	.metrics = gpu_write_metrics,
	.exporter_path = "/metrics/dcgm_exporter",
	.exporter_metrics = gpu_write_dcgm_metrics,
	.learn = gpu_learn,
};
