/* The hooks of this source's output, each in the file of its name. Any thread. */
#ifndef RIPSTOP_SOURCE_RDMA_OUTPUT_H
#define RIPSTOP_SOURCE_RDMA_OUTPUT_H

#include "render/series.h"
#include "source/source.h"

void rdma_write_json(struct buf *out, const struct node_view *view);
void rdma_write_top(struct buf *out, const json_t *node);
void rdma_write_metrics(struct series *series, const struct node_view *view);
void rdma_write_node_exporter(struct series *series, const struct node_view *view);

#endif
