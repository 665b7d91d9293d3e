/* The running parts. Each call goes to every part that has the hook. The loop's thread. */
#ifndef RIPSTOP_AGENT_PARTS_H
#define RIPSTOP_AGENT_PARTS_H

#include "agent/part.h"

/* `types` ends with NULL in each of these. */
int parts_keys(const struct part_type *const *types, struct strlist *keys, struct error *err);
int parts_check(const struct part_type *const *types, const struct yaml *config, struct error *err);

/* No part runs until parts_start, since parts use modules that call these functions. */
struct parts *parts_create(const struct part_type *const *types, struct error *err);
int parts_start(struct parts *parts, struct agent *agent, const struct yaml *config,
		struct error *err);
/* Destroys the parts in reverse order. Later calls reach none. */
void parts_stop(struct parts *parts);
void parts_destroy(struct parts *parts);

/* NULL unless that part runs. */
void *parts_find(const struct parts *parts, const struct part_type *type);

void parts_stopping(struct parts *parts);
const char *parts_busy(struct parts *parts);
void parts_judged(struct parts *parts, const struct judgement *judgement);
void parts_event(struct parts *parts, const json_t *event);
void parts_reported_ok(struct parts *parts, const char *name);
bool parts_have_code(const struct parts *parts, const char *code);
int parts_clear(struct parts *parts, const char *code, const char *subject);
void parts_metrics(struct parts *parts, struct buf *out);
void parts_status(struct parts *parts, json_t *status);

#endif
