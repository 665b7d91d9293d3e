#include "agent/parts.h"

#include <stdlib.h>

#include "base/text.h"

struct parts {
	const struct part_type *const *types;
	size_t count;
	void *running[]; /* by type; NULL while that part does not run */
};

int parts_keys(const struct part_type *const *types, struct strlist *keys, struct error *err)
{
	for (size_t i = 0; types[i]; i++)
		for (const char *const *key = types[i]->keys; *key; key++)
			if (strlist_add(keys, *key) < 0)
				return error_no_memory(err);
	return 0;
}

int parts_check(const struct part_type *const *types, const struct yaml *config, struct error *err)
{
	for (size_t i = 0; types[i]; i++)
		if (types[i]->check && types[i]->check(config, err) < 0)
			return -1;
	return 0;
}

struct parts *parts_create(const struct part_type *const *types, struct error *err)
{
	struct parts *parts;
	size_t count = 0;

	while (types[count])
		count++;
	if (!(parts = calloc(1, sizeof *parts + count * sizeof(void *)))) {
		error_no_memory(err);
		return NULL;
	}
	parts->types = types;
	parts->count = count;
	return parts;
}

int parts_start(struct parts *parts, struct agent *agent, const struct yaml *config,
		struct error *err)
{
	for (size_t i = 0; i < parts->count; i++)
		if (!(parts->running[i] = parts->types[i]->create(agent, config, err)))
			return -1;
	return 0;
}

void parts_stop(struct parts *parts)
{
	for (size_t i = parts ? parts->count : 0; i-- > 0;) {
		void *part = parts->running[i];

		parts->running[i] = NULL;
		if (part)
			parts->types[i]->destroy(part);
	}
}

void parts_destroy(struct parts *parts)
{
	parts_stop(parts);
	free(parts);
}

void *parts_find(const struct parts *parts, const struct part_type *type)
{
	for (size_t i = 0; i < parts->count; i++)
		if (parts->types[i] == type)
			return parts->running[i];
	return NULL;
}

void parts_stopping(struct parts *parts)
{
	for (size_t i = 0; parts && i < parts->count; i++)
		if (parts->running[i] && parts->types[i]->stopping)
			parts->types[i]->stopping(parts->running[i]);
}

const char *parts_busy(struct parts *parts)
{
	const char *how = NULL;

	for (size_t i = 0; !how && i < parts->count; i++)
		if (parts->running[i] && parts->types[i]->busy)
			how = parts->types[i]->busy(parts->running[i]);
	return how;
}

void parts_judged(struct parts *parts, const struct judgement *judgement)
{
	for (size_t i = 0; i < parts->count; i++)
		if (parts->running[i] && parts->types[i]->judged)
			parts->types[i]->judged(parts->running[i], judgement);
}

void parts_event(struct parts *parts, const json_t *event)
{
	for (size_t i = 0; i < parts->count; i++)
		if (parts->running[i] && parts->types[i]->event)
			parts->types[i]->event(parts->running[i], event);
}

bool parts_have_code(const struct parts *parts, const char *code)
{
	for (size_t i = 0; i < parts->count; i++)
		if (text_equal(parts->types[i]->code, code))
			return true;
	return false;
}

int parts_clear(struct parts *parts, const char *code, const char *subject)
{
	int cleared = 0;

	for (size_t i = 0; i < parts->count; i++)
		if (parts->running[i] && parts->types[i]->clear)
			cleared += parts->types[i]->clear(parts->running[i], code, subject);
	return cleared;
}

void parts_reported_ok(struct parts *parts, const char *name)
{
	for (size_t i = 0; i < parts->count; i++)
		if (parts->running[i] && parts->types[i]->reported_ok)
			parts->types[i]->reported_ok(parts->running[i], name);
}

void parts_metrics(struct parts *parts, struct buf *out)
{
	for (size_t i = 0; i < parts->count; i++)
		if (parts->running[i] && parts->types[i]->metrics)
			parts->types[i]->metrics(parts->running[i], out);
}

void parts_status(struct parts *parts, json_t *status)
{
	for (size_t i = 0; i < parts->count; i++)
		if (parts->running[i] && parts->types[i]->status)
			parts->types[i]->status(parts->running[i], status);
}
