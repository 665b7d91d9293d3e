/* A node's verdict and values, for people and for programs. `spec` may be NULL. Any thread. */
#ifndef RIPSTOP_RENDER_REPORT_H
#define RIPSTOP_RENDER_REPORT_H

#include "model/finding.h"

struct spec;

/* The object of `check --json` and GET /v1/verdict, with a newline. */
void render_verdict_json(struct buf *out, const struct snapshot *snapshot, const struct spec *spec,
			 const struct judgement *judgement, int64_t wall);
/* The object of GET /v1/ports: the same values without the verdict, and with counters' rates. */
void render_ports_json(struct buf *out, const struct snapshot *snapshot, const struct spec *spec,
		       int64_t wall);

/* "gpu001: unfit", the reason if there is one, and a paragraph for each finding. */
void render_verdict_text(struct buf *out, const char *node, const struct judgement *judgement,
			 bool colour);
/* Each source's table, and a line that sums up the rest. */
void render_node_text(struct buf *out, const struct snapshot *snapshot, const struct spec *spec);
/* The tables of `ripstop status`, from the object of GET /v1/verdict, which may be NULL. */
void render_status_tables(struct buf *out, const json_t *node);
/* The tables of `ripstop top`, from the object of GET /v1/ports. */
void render_top(struct buf *out, const json_t *node);
/* The PCIe tree of the GPUs and adapters, then each GPU's adapter. */
void render_topology(struct buf *out, const struct snapshot *snapshot, bool colour);

#endif
