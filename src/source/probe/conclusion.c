#include "source/probe/conclusion.h"

#include "base/text.h"
#include "model/finding.h"
#include "model/probe_json.h"

enum { MOST_TRIES = 1000 };

const char *const probe_result_names[] = {
	[PROBE_NOT_TESTED] = "not_tested",
	[PROBE_PASSED] = "passed",
	[PROBE_FAILED] = "failed",
	[PROBE_SLOW] = "slow",
	[PROBE_FAILED_UNCLEAR] = "failed_unclear",
	[PROBE_SLOW_UNCLEAR] = "slow_unclear",
	[PROBE_NO_PATH] = "no_path",
	NULL,
};

struct probe_conclusion probe_conclusion_of(const struct probe_port *ports,
					    const struct probe_outcome *outcomes, size_t index)
{
	const struct probe_port *port = &ports[index], *partner;
	struct probe_conclusion conclusion = {
		.max_loss = port->max_loss,
		.min_gbps = port->min_gbps,
		.outcome = outcomes[index],
	};

	TEXT_SET(conclusion.port, port->name);
	if (outcomes[index].result == PROBE_NOT_TESTED || outcomes[index].result == PROBE_PASSED)
		return conclusion;
	partner = &ports[outcomes[index].partner];
	TEXT_SET(conclusion.partner, partner->name);
	if (!text_equal(partner->node, port->node))
		TEXT_APPEND(conclusion.partner, " of %s", partner->node);
	return conclusion;
}

json_t *probe_conclusion_to_json(const struct probe_conclusion *conclusion)
{
	const struct probe_outcome *outcome = &conclusion->outcome;

	/* clang-format off */
	return json_pack("{s:o, s:s, s:o, s:I, s:I, s:I, s:o, s:o, s:o, s:o, s:o, s:o, s:b}",
			 "port", json_text(conclusion->port),
			 "result", probe_result_names[outcome->result],
			 "reason", json_text(outcome->reason),
			 "tries", (json_int_t)outcome->tries,
			 "passes", (json_int_t)outcome->passes,
			 "witnesses", (json_int_t)outcome->witnesses,
			 "partner", json_text(conclusion->partner),
			 "loss", probe_figure_to_json(outcome->loss),
			 "max_loss", probe_figure_to_json(conclusion->max_loss),
			 "gbps", probe_figure_to_json(outcome->gbps),
			 "min_gbps", conclusion->min_gbps > 0 ? json_real(conclusion->min_gbps) : json_null(),
			 "expected_gbps", probe_figure_to_json(outcome->expected_gbps),
			 "shares_switch", outcome->shares_switch);
	/* clang-format on */
}

static int read_count(const json_t *json, const char *key, size_t *count, struct error *err)
{
	double value = 0;

	if (probe_figure_from_json(json, key, MOST_TRIES, &value, err) < 0)
		return -1;
	*count = (size_t)value;
	return 0;
}

int probe_conclusion_from_json(struct probe_conclusion *conclusion, const json_t *json,
			       struct error *err)
{
	int result = name_index(probe_result_names, json_get_text(json, "result"));
	struct probe_outcome *outcome = &conclusion->outcome;

	*conclusion = (struct probe_conclusion){
		.max_loss = UNKNOWN,
		.outcome = {.loss = UNKNOWN, .gbps = UNKNOWN, .expected_gbps = UNKNOWN},
	};
	if (!TEXT_SET(conclusion->port, json_get_text(json, "port")) || !conclusion->port[0])
		return error_set(err, "port: expected a name such as mlx5_0:1");
	if (result < 0)
		return error_set(err, "result: expected not_tested, passed, failed, slow, "
				      "failed_unclear, slow_unclear or no_path");
	outcome->result = (enum probe_result)result;
	outcome->shares_switch = json_is_true(json_object_get(json, "shares_switch"));
	TEXT_SET(outcome->reason, json_get_text(json, "reason"));
	TEXT_SET(conclusion->partner, json_get_text(json, "partner"));
	text_clean(conclusion->port);
	text_clean(conclusion->partner);
	text_clean(outcome->reason);
	if (read_count(json, "tries", &outcome->tries, err) < 0 ||
	    read_count(json, "passes", &outcome->passes, err) < 0 ||
	    read_count(json, "witnesses", &outcome->witnesses, err) < 0 ||
	    probe_figure_from_json(json, "loss", 1, &outcome->loss, err) < 0 ||
	    probe_figure_from_json(json, "max_loss", 1, &conclusion->max_loss, err) < 0 ||
	    probe_figure_from_json(json, "gbps", PROBE_MOST_GBPS, &outcome->gbps, err) < 0 ||
	    probe_figure_from_json(json, "min_gbps", PROBE_MOST_GBPS, &conclusion->min_gbps, err) <
		    0)
		return -1;
	return probe_figure_from_json(json, "expected_gbps", PROBE_MOST_GBPS,
				      &outcome->expected_gbps, err);
}
