/*
 * Writes Prometheus series without printf, for speed. A family that gets no series writes nothing,
 * not even its header. Any thread, one at a time for each writer.
 */
#ifndef RIPSTOP_RENDER_SERIES_H
#define RIPSTOP_RENDER_SERIES_H

#include "base/metrics.h"
#include "model/finding.h"

/* Start it as {.out = out}. */
struct series {
	struct buf *out;
	const char *name, *help; /* `help` is NULL once the family's header is written */
	size_t name_len;
};

/* A port, with its labels written once for all of its series. */
struct labelled_port {
	const struct device *device;
	const struct port *port;
	struct buf labels;
};

struct labelled_ports {
	struct labelled_port *items;
	size_t count;
};

/* Fails `out`, and gives no ports, without memory. */
struct labelled_ports labelled_ports_create(const struct snapshot *snapshot, struct buf *out);
void labelled_ports_free(struct labelled_ports *ports);

/* It is a counter if its name ends with _total, else a gauge. */
void series_family(struct series *series, const char *name, const char *help);
/* Starts a line, up to its value. Either kind of labels may be NULL. */
void series_start(struct series *series, const struct labelled_port *port,
		  const char *const *labels);
/* A faster form for the label `counter`, which most lines of a scrape have. */
void series_start_counter(struct series *series, const struct labelled_port *port,
			  const struct counter *counter);
/* These end the line. */
void series_u64(struct series *series, uint64_t value);
void series_real(struct series *series, double value);
/* A whole line, unless the value is negative, which means unknown. */
void series_known(struct series *series, const struct labelled_port *port,
		  const char *const *labels, double value);

/* A switch goes by its name, or by its id if it has none. */
static inline const char *far_switch_label(const struct far_end *far_end)
{
	return far_end->name[0] ? far_end->name : far_end->id;
}

#endif
