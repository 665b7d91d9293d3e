#include "reader/source_unit.h"

#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"

/* This may outlive the node, if its read hangs. */
struct source_unit {
	struct node_unit unit;
	const struct source_reader *hooks;
	void *values; /* those that are being read */
	int rc;
	struct error err;
};

struct source_set {
	struct unit_set set;
	struct node_context *context;
	struct source_unit *unit;
	struct source_reading *reading;
	bool started;  /* a read has been submitted */
	bool old_spec; /* the spec has changed since the last read was submitted */
};

static void free_values(const struct source_reader *hooks, void *values)
{
	if (values && hooks->free_values)
		hooks->free_values(values);
	free(values);
}

static void run(struct task *task)
{
	struct source_unit *unit = (struct source_unit *)task;

	unit->rc = unit->hooks->read(unit->values, &task->reader, &unit->err);
}

static void destroy_unit(struct task *task)
{
	struct source_unit *unit = (struct source_unit *)task;

	free_values(unit->hooks, unit->values);
	if (task->reader.state)
		unit->hooks->close(task->reader.state);
	reader_free(&task->reader);
	free(unit);
}

static void set_state(struct source_set *source, enum reading_state state, const char *why)
{
	source->reading->state = state;
	TEXT_SET(source->reading->why, why);
}

static unsigned assign(struct unit_set *set, unsigned sweep)
{
	struct source_set *source = (struct source_set *)set;
	struct source_unit *unit = source->unit;
	const void *last = source->reading->values;
	int64_t due = last && unit->hooks->next_read ? unit->hooks->next_read(last) : 0;

	unit->unit.pending |= sweep & unit->hooks->sweeps;
	if (!due || unit->unit.out || clock_mono() < due)
		return sweep;
	unit->unit.pending |= SWEEP_DUE;
	return sweep | SWEEP_DUE;
}

static unsigned prepare(struct unit_set *set, struct node_unit *idle)
{
	struct source_set *source = (struct source_set *)set;
	const struct node_context *context = source->context;
	struct source_unit *unit = source->unit;
	const struct source_reader *hooks = unit->hooks;

	source->started = true;
	source->old_spec = false;
	unit->values = calloc(1, hooks->size);
	if (unit->values && (!hooks->prepare || hooks->prepare(unit->values, &context->snapshot,
							       context->scope.spec) == 0))
		return idle->pending;
	free_values(hooks, unit->values);
	unit->values = NULL;
	set_state(source, READING_UNREADABLE, "out of memory");
	return idle->pending = 0;
}

static bool take(struct unit_set *set, struct node_unit *ended)
{
	struct source_set *source = (struct source_set *)set;
	struct source_unit *unit = source->unit;
	void *unused = unit->values;

	if (unit->rc < 0) {
		set_state(source, READING_UNREADABLE, unit->err.text);
	} else {
		unused = source->reading->values;
		source->reading->values = unit->values;
		set_state(source, source->old_spec ? READING_PENDING : READING_CURRENT, "");
		if (unit->hooks->publish)
			unit->hooks->publish(unit->values, &source->context->snapshot);
	}
	free_values(unit->hooks, unused);
	unit->values = NULL;
	return true;
}

static void publish(struct unit_set *set)
{
	struct source_set *source = (struct source_set *)set;
	const char *file = source->unit->unit.hung_file;

	if (!file[0])
		return;
	source->reading->state = READING_LATE;
	TEXT_FORMAT(source->reading->why, "reading %s has not ended within %s", file,
		    units_format_duration(source->context->deadline).text);
}

/* Only `prepare` sees the spec, so a source without that hook is unaffected. */
static struct node_unit *rescope(struct unit_set *set)
{
	struct source_set *source = (struct source_set *)set;

	if (!source->started || !source->unit->hooks->prepare)
		return NULL;
	source->old_spec = true;
	if (source->reading->state == READING_CURRENT)
		source->reading->state = READING_PENDING;
	source->unit->unit.pending |= SWEEP_DUE;
	return &source->unit->unit;
}

static void destroy(struct unit_set *set)
{
	struct source_set *source = (struct source_set *)set;

	free_values(source->unit->hooks, source->reading->values);
	source->reading->values = NULL;
	pool_abandon(source->context->pool, &source->unit->unit.task);
	free(source);
}

struct unit_set *source_unit_create(struct node_context *context, const struct source *source)
{
	const struct source_reader *hooks = source->reader;
	struct source_set *set = malloc(sizeof *set);
	struct source_unit *unit = malloc(sizeof *unit);
	void *state = NULL;

	if (!set || !unit || (hooks->open && !(state = hooks->open()))) {
		free(set);
		free(unit);
		return NULL;
	}
	*unit = (struct source_unit){{.task = {run, destroy_unit}}, hooks};
	reader_init(&unit->unit.task.reader, context->tree);
	unit->unit.task.reader.state = state;
	*set = (struct source_set){{assign, prepare, take, publish, rescope, destroy, &unit->unit},
				   context,
				   unit,
				   &context->snapshot.readings[source->id]};
	return &set->set;
}

int source_unit_fd(const struct unit_set *set)
{
	const struct source_unit *unit = ((const struct source_set *)set)->unit;

	return unit->hooks->fd(unit->unit.task.reader.state);
}
