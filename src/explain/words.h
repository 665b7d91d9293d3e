/* What all sentences of an explanation share. Pure. Any thread. */
#ifndef RIPSTOP_EXPLAIN_WORDS_H
#define RIPSTOP_EXPLAIN_WORDS_H

#include "base/json.h"

/* These two return the buffer's text, made safe for a terminal, and free the buffer. */
json_t *words_take(struct buf *out);
json_t *words_sentence(struct buf *out);
/* With a comma between thousands. */
void words_number(int64_t number, struct buf *out);
/* What comes before item `index` of a list of `count`: "", "," or " and". */
const char *words_joint(size_t index, size_t count);
void words_span(int64_t ms, struct buf *out);

#endif
