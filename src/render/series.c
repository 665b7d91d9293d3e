#include "render/series.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define PUT(out, literal) buf_add((out), (literal), sizeof(literal) - 1)

static void label_port(struct labelled_port *item, const struct device *device,
		       const struct port *port)
{
	*item = (struct labelled_port){device, port};
	metrics_labels(&item->labels, LABELS("device", device->name));
	PUT(&item->labels, ",port=\"");
	buf_u64(&item->labels, (uint64_t)port->number);
	PUT(&item->labels, "\"");
}

struct labelled_ports labelled_ports_create(const struct snapshot *snapshot, struct buf *out)
{
	struct labelled_ports ports = {0};
	size_t count = 0;

	for (size_t i = 0; i < snapshot->device_count; i++)
		count += snapshot->devices[i].port_count;
	if (!(ports.items = calloc(count + 1, sizeof *ports.items))) {
		out->failed = true;
		return ports;
	}
	for (size_t i = 0; i < snapshot->device_count; i++) {
		const struct device *device = &snapshot->devices[i];

		for (size_t j = 0; j < device->port_count; j++) {
			label_port(&ports.items[ports.count], device, &device->ports[j]);
			out->failed |= ports.items[ports.count++].labels.failed;
		}
	}
	return ports;
}

void labelled_ports_free(struct labelled_ports *ports)
{
	for (size_t i = 0; i < ports->count; i++)
		buf_free(&ports->items[i].labels);
	free(ports->items);
}

void series_family(struct series *series, const char *name, const char *help)
{
	*series = (struct series){series->out, name, help, strlen(name)};
}

static void put_name(struct series *series, const struct labelled_port *port)
{
	if (series->help)
		metrics_family(series->out, series->name,
			       text_ends(series->name, "_total") ? "counter" : "gauge",
			       series->help);
	series->help = NULL;
	buf_add(series->out, series->name, series->name_len);
	PUT(series->out, "{");
	if (port)
		buf_add(series->out, port->labels.data, port->labels.len);
}

void series_start(struct series *series, const struct labelled_port *port,
		  const char *const *labels)
{
	put_name(series, port);
	if (port && labels)
		PUT(series->out, ",");
	if (labels)
		metrics_labels(series->out, labels);
	PUT(series->out, "} ");
}

void series_start_counter(struct series *series, const struct labelled_port *port,
			  const struct counter *counter)
{
	size_t len = strcspn(counter->name, "\"\\\n");

	if (counter->name[len]) {
		series_start(series, port, LABELS("counter", counter->name));
		return;
	}
	put_name(series, port);
	PUT(series->out, ",counter=\"");
	buf_add(series->out, counter->name, len);
	PUT(series->out, "\"} ");
}

void series_u64(struct series *series, uint64_t value)
{
	buf_u64(series->out, value);
	PUT(series->out, "\n");
}

/* The digits after the point, from millionths, without trailing zeros. */
static void put_fraction(struct buf *out, uint64_t millionths)
{
	char text[8] = ".";
	size_t len = 1;

	for (uint64_t unit = 100000; millionths; millionths %= unit, unit /= 10)
		text[len++] = (char)('0' + millionths / unit);
	buf_add(out, text, len);
}

void series_real(struct series *series, double value)
{
	uint64_t millionths;

	if (value != 0 && !(value >= 0.001 && value < 1e13)) {
		buf_printf(series->out, "%.15g\n", value);
		return;
	}
	millionths = (uint64_t)value * 1000000 +
		     (uint64_t)((value - (double)(uint64_t)value) * 1e6 + 0.5);
	buf_u64(series->out, millionths / 1000000);
	if (millionths % 1000000)
		put_fraction(series->out, millionths % 1000000);
	PUT(series->out, "\n");
}

void series_known(struct series *series, const struct labelled_port *port,
		  const char *const *labels, double value)
{
	if (value < 0)
		return;
	series_start(series, port, labels);
	series_real(series, value);
}
