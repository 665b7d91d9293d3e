/* How kernel modules are shown. */
#include "model/topology.h"
#include "render/json_writer.h"
#include "render/series.h"
#include "source/kmod/kmod.h"
#include "source/source.h"

static void write_json(struct buf *out, const struct node_view *view)
{
	const struct kmod_reading *reading = kmod_reading(view->snapshot);

	json_open(out, "modules", '{');
	for (size_t i = 0; i < reading->count; i++) {
		json_open(out, reading->modules[i].name, '{');
		json_put_bool(out, "loaded", reading->modules[i].loaded);
		json_put_text(out, "version", reading->modules[i].version);
		buf_putc(out, '}');
	}
	buf_putc(out, '}');
}

static void write_metrics(struct series *series, const struct node_view *view)
{
	const struct kmod_reading *reading = kmod_reading(view->snapshot);
	const struct module *modules = reading->modules;

	series_family(series, "ripstop_module_loaded", "Whether a kernel module is loaded.");
	for (size_t i = 0; i < reading->count; i++)
		series_known(series, NULL,
			     LABELS("module", modules[i].name, "version", modules[i].version),
			     modules[i].loaded);
}

/*
 * GPUDirect needs nvidia_peermem on most stacks, so a node with GPUs always says if it is loaded.
 */
static void summarise(struct buf *line, const struct node_view *view)
{
	const struct snapshot *snapshot = view->snapshot;
	const struct module *peermem = kmod_find(kmod_reading(snapshot), "nvidia_peermem");

	if (snapshot->stack[0])
		buf_printf(line, ", driver %s", snapshot->stack);
	if (peermem && peermem->loaded == 1)
		buf_printf(line, ", nvidia_peermem %s",
			   peermem->version[0] ? peermem->version : "loaded");
	else if (peermem && peermem->loaded == 0 && snapshot_gpu_count(snapshot))
		buf_puts(line, ", nvidia_peermem not loaded");
}

const struct source_output kmod_output = {
	.json = write_json,
	.summary = summarise,
	.metrics = write_metrics,
	.learn = kmod_learn,
};
