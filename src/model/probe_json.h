/*
 * A probe's ports and paths, as agents send them to whoever pairs them up. The writers return NULL
 * without memory. The readers ignore unknown members. Any thread.
 */
#ifndef RIPSTOP_MODEL_PROBE_JSON_H
#define RIPSTOP_MODEL_PROBE_JSON_H

#include "base/json.h"
#include "model/probe.h"

enum { PROBE_MOST_GBPS = 100000 };

/* Both leave out `node`, since only the one who asks knows by which name. */
json_t *probe_port_to_json(const struct probe_port *port);
int probe_port_from_json(struct probe_port *port, const json_t *json, struct error *err);

/* Both leave out `from`, `to` and `round`. */
json_t *probe_path_to_json(const struct probe_path *path);
int probe_path_from_json(struct probe_path *path, const json_t *json, struct error *err);

/* A figure is null if it is UNKNOWN. A member that is missing or null leaves `value` alone. */
json_t *probe_figure_to_json(double value);
int probe_figure_from_json(const json_t *object, const char *key, double most, double *value,
			   struct error *err);

#endif
