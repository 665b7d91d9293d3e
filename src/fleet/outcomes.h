/*
 * A result word and a remark for each node. Nodes with equal results are shown on one line. Any
 * thread, one at a time.
 */
#ifndef RIPSTOP_FLEET_OUTCOMES_H
#define RIPSTOP_FLEET_OUTCOMES_H

#include "base/json.h"
#include "fleet/targets.h"

/* The values are a terminal's colours. */
enum tone { TONE_BAD = 31, TONE_GOOD = 32, TONE_WARN = 33, TONE_UNKNOWN = 35, TONE_PLAIN = 39 };

struct outcome_word {
	const char *text;
	enum tone tone;
};

struct outcome {
	int word; /* an index among the words */
	char *remark;
};

struct outcomes {
	const struct targets *targets;
	const struct outcome_word *words; /* worst first; ends with {0} */
	struct outcome *items;		  /* one for each target; each starts as the first word */
};

int outcomes_init(struct outcomes *outcomes, const struct targets *targets,
		  const struct outcome_word *words, struct error *err);
void outcomes_free(struct outcomes *outcomes);
/* The remark is copied and cleaned. -1 without memory. */
int outcomes_set(struct outcomes *outcomes, size_t node, int word, const char *remark);
size_t outcomes_count(const struct outcomes *outcomes, int word);

/* Writes a line for each set of nodes with equal results, worst first, and then the totals. */
void outcomes_text(const struct outcomes *outcomes, bool colour, struct buf *out);
/* The same sets: [{KEY: word, "hostlist", "count", "summary"}, ...] */
json_t *outcomes_groups(const struct outcomes *outcomes, const char *key);
/* The width of a column of that member of the groups, leaving out the very long ones. */
int column_width(const json_t *groups, const char *key);
/* {word: count, ...} */
json_t *outcomes_counts(const struct outcomes *outcomes);
/* {"version", "counts", "nodes": [{"node", "result", "detail"}, ...]} */
json_t *outcomes_to_json(const struct outcomes *outcomes);

#endif
