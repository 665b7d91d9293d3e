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
	enum source_id id;
	struct source_reading *reading;
	bool started;  /* a read has been submitted */
	bool old_spec; /* the spec has changed since the last read was submitted */

	bool in_trial;
	const struct spec *trial_spec;
	struct source_reading trial;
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

	task->reader.is_dry_run = task->parts == SWEEP_TRIAL;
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

static void set_state(struct source_reading *reading, enum reading_state state, const char *why)
{
	reading->state = state;
	TEXT_SET(reading->why, why);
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

/* Makes the values that the next read fills in. */
static int prepare_values(struct source_set *source, const struct spec *spec,
			  struct source_reading *reading)
{
	struct source_unit *unit = source->unit;
	const struct source_reader *hooks = unit->hooks;

	unit->values = calloc(1, hooks->size);
	if (unit->values && (!hooks->prepare ||
			     hooks->prepare(unit->values, &source->context->snapshot, spec) == 0))
		return 0;
	free_values(hooks, unit->values);
	unit->values = NULL;
	set_state(reading, READING_UNREADABLE, "out of memory");
	return -1;
}

/* A trial is a read of its own. It goes first, because a client is waiting for it. */
static unsigned prepare(struct unit_set *set, struct node_unit *idle)
{
	struct source_set *source = (struct source_set *)set;

	if (idle->pending & SWEEP_TRIAL) {
		if (prepare_values(source, source->trial_spec, &source->trial) == 0)
			return SWEEP_TRIAL;
		return idle->pending = 0;
	}
	if (!source->started)
		source->reading->state = READING_PENDING;
	source->started = true;
	source->old_spec = false;
	if (prepare_values(source, source->context->scope.spec, source->reading) < 0)
		idle->pending = 0;
	return idle->pending;
}

/* Leaves the values that are no longer needed in the unit. */
static void take_values(struct source_unit *unit, struct source_reading *reading)
{
	void *old = reading->values;

	if (unit->rc < 0) {
		set_state(reading, READING_UNREADABLE, unit->err.text);
		return;
	}
	if (unit->rc == READ_PAUSED) {
		set_state(reading, READING_PAUSED, "");
		return;
	}
	set_state(reading, READING_CURRENT, "");
	reading->values = unit->values;
	unit->values = old;
}

static void take_reading(struct source_set *source)
{
	struct source_unit *unit = source->unit;

	take_values(unit, source->reading);
	if (unit->rc >= 0 && unit->hooks->publish)
		unit->hooks->publish(source->reading->values, &source->context->snapshot);
	if (source->old_spec)
		set_state(source->reading, READING_PENDING, "");
}

/* The trial may have ended meanwhile, and another may have begun. */
static void take_trial(struct source_set *source)
{
	struct node_unit *unit = &source->unit->unit;

	if (source->in_trial && !(unit->pending & SWEEP_TRIAL))
		take_values(source->unit, &source->trial);
	if (source->reading->state == READING_LATE)
		unit->pending |= SWEEP_DUE;
}

static bool take(struct unit_set *set, struct node_unit *ended)
{
	struct source_set *source = (struct source_set *)set;
	struct source_unit *unit = source->unit;

	if (ended->task.parts == SWEEP_TRIAL)
		take_trial(source);
	else
		take_reading(source);
	free_values(unit->hooks, unit->values);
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
bool source_unit_reread(struct unit_set *set)
{
	struct source_set *source = (struct source_set *)set;

	if (!source->started || !source->unit->hooks->prepare)
		return false;
	source->old_spec = true;
	if (source->reading->state != READING_LATE)
		set_state(source->reading, READING_PENDING, "");
	source->unit->unit.pending |= SWEEP_DUE;
	return true;
}

/*
 * A maintenance may be shorter than the time between two sweeps, and the source must learn of it.
 */
bool source_unit_follow_maintenance(struct unit_set *set)
{
	struct source_set *source = (struct source_set *)set;

	if (!source->started || !source->unit->hooks->pauses)
		return false;
	source->unit->unit.pending |= SWEEP_DUE;
	return true;
}

void source_unit_begin_trial(struct unit_set *set, const struct spec *spec)
{
	struct source_set *source = (struct source_set *)set;

	if (!source->unit->hooks->prepare)
		return;
	source->in_trial = true;
	source->trial_spec = spec;
	source->trial = (struct source_reading){READING_PENDING};
	source->unit->unit.pending |= SWEEP_TRIAL;
}

/* A source that is late is late in the trial too, which therefore does not wait for it. */
static const struct source_reading *shown_reading(const struct source_set *source)
{
	return source->in_trial && !source->unit->unit.hung_file[0] ? &source->trial
								    : source->reading;
}

void source_unit_show_trial(const struct unit_set *set, struct snapshot *copy)
{
	const struct source_set *source = (const struct source_set *)set;
	struct source_reading *reading = &copy->readings[source->id];

	*reading = *shown_reading(source);
	if (!reading->values)
		reading->values = source->reading->values;
}

void source_unit_end_trial(struct unit_set *set)
{
	struct source_set *source = (struct source_set *)set;

	free_values(source->unit->hooks, source->trial.values);
	source->trial.values = NULL;
	source->in_trial = false;
	source->unit->unit.pending &= ~SWEEP_TRIAL;
}

bool source_unit_is_pending(const struct unit_set *set)
{
	return shown_reading((const struct source_set *)set)->state == READING_PENDING;
}

static void destroy(struct unit_set *set)
{
	struct source_set *source = (struct source_set *)set;

	source_unit_end_trial(set);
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
	*unit = (struct source_unit){{.task = {run, destroy_unit}, .is_source = true}, hooks};
	reader_init(&unit->unit.task.reader, context->tree);
	unit->unit.task.reader.state = state;
	*set = (struct source_set){{assign, prepare, take, publish, destroy, &unit->unit},
				   context,
				   unit,
				   source->id,
				   &context->snapshot.readings[source->id]};
	return &set->set;
}

int source_unit_fd(const struct unit_set *set)
{
	const struct source_unit *unit = ((const struct source_set *)set)->unit;

	return unit->hooks->fd(unit->unit.task.reader.state);
}
