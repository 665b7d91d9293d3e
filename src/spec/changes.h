/* Reports how a push changes a spec. A NULL spec counts as an empty one. Any thread. */
#ifndef RIPSTOP_SPEC_CHANGES_H
#define RIPSTOP_SPEC_CHANGES_H

#include "spec/layers.h"

/*
 * Whether the text is valid YAML without content: only comments, empty documents, or keys without
 * values. A failed template or a truncated transfer looks like that. "version: 1" alone does count
 * as content, because it is how an operator asks for nothing on purpose.
 */
bool spec_text_says_nothing(const char *text, size_t len);

/*
 * Lists what `before` checks and `after` does not: keys, such as "groups.compute.rate", and the
 * ports of `node` that are no longer in any group. `node` may be NULL. Returns NULL without memory.
 */
json_t *spec_unjudged(const struct spec *before, const struct spec *after,
		      const struct snapshot *node);

/*
 * Lists the values of the files in `texts` that the pushed layer replaces or removes in `merged`,
 * as [{"key", "file", "line", "value", "pushed"}, ...]. Returns NULL without memory.
 */
json_t *spec_overridden(const struct spec_texts *texts, const struct spec *merged,
			const struct snapshot *node);

#endif
