/* What a probe concluded about one port, in a form that can be sent to its agent. Any thread. */
#ifndef RIPSTOP_SOURCE_PROBE_CONCLUSION_H
#define RIPSTOP_SOURCE_PROBE_CONCLUSION_H

#include "base/json.h"
#include "model/probe.h"

struct probe_conclusion {
	char port[SUBJECT_SIZE];
	char partner[NAME_SIZE + SUBJECT_SIZE]; /* "mlx5_1:1", or "mlx5_1:1 of gpu002"; or "" */
	double max_loss, min_gbps;		/* as in struct probe_port */
	struct probe_outcome outcome;		/* its `partner` has no meaning here */
};

extern const char *const probe_result_names[]; /* by enum probe_result; NULL-terminated */

/* For ports[index], whose outcome is outcomes[index]. */
struct probe_conclusion probe_conclusion_of(const struct probe_port *ports,
					    const struct probe_outcome *outcomes, size_t index);

/* An item of `ports` in POST /v1/probe/conclude. NULL without memory. */
json_t *probe_conclusion_to_json(const struct probe_conclusion *conclusion);
/* Only `port` and `result` are required. Unknown members are ignored. */
int probe_conclusion_from_json(struct probe_conclusion *conclusion, const json_t *json,
			       struct error *err);

#endif
