/* What a push does to a spec. A NULL spec is an empty one. Any thread. */
#ifndef RIPSTOP_SPEC_CHANGES_H
#define RIPSTOP_SPEC_CHANGES_H

#include "spec/layers.h"

/*
 * Whether the text is valid YAML that says nothing: only comments, empty documents, or keys with
 * nothing behind them, as a failed template or a cut transfer leaves it. "version: 1" alone is the
 * way to ask for nothing on purpose, and so does say something.
 */
bool spec_text_says_nothing(const char *text, size_t len);

/*
 * A list of what `before` asks of a node and `after` does not: keys, as "groups.compute.rate", and
 * the ports of `node`, which may be NULL, that leave a group for none. NULL without memory.
 */
json_t *spec_unjudged(const struct spec *before, const struct spec *after,
		      const struct snapshot *node);

/*
 * The values of the files among `texts` that the pushed layer replaces or removes in `merged`:
 * [{"key", "file", "line", "value", "pushed"}, ...]. NULL without memory.
 */
json_t *spec_overridden(const struct spec_texts *texts, const struct spec *merged,
			const struct snapshot *node);

#endif
