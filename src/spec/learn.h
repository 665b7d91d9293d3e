/*
 * `spec learn` writes the spec of a node that is believed to be good. Each source writes its own
 * keys in the `learn` hook of its output, in the order of the table. Any thread.
 */
#ifndef RIPSTOP_SPEC_LEARN_H
#define RIPSTOP_SPEC_LEARN_H

#include "model/finding.h"

/*
 * Appends a commented spec to `out`, and a line to `warnings` for each thing that already looks
 * wrong. The spec repeats those lines as comments. `findings` come from judging without a spec.
 */
int spec_learn(const struct snapshot *snapshot, const struct findings *findings, struct buf *out,
	       struct strlist *warnings, struct error *err);

/* What a source's hook receives. */
struct learner {
	const struct snapshot *snapshot;
	const struct findings *findings;
	bool failed; /* set it when an allocation fails */

	/* Private. */
	struct strlist *warnings;
	struct learnt_block *blocks;
	size_t block_count;
};

/*
 * Adds one line of YAML, without its newline, to the top-level map `parent`, or to the top level
 * for NULL. The map's own key and the indentation under it are added for you, and several sources
 * may write to one map. Bytes outside printable ASCII become '?'; see also spec_write_text().
 */
void learn_write(struct learner *learner, const char *parent, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* Tells the operator that something looks wrong. */
void learn_warn(struct learner *learner, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
