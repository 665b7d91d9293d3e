/*
 * The sweep engine. A sweep is one reading of some parts of the node. The reads are grouped into
 * units (unit.h), which run on worker threads, so that a read that hangs delays only its own unit.
 *
 * A unit is in one of four states:
 *
 * - Idle: it is not with a worker. It is submitted as soon as it has pending reads and the units
 *   of the inventory have returned or are behind, or a listing has just ended.
 * - Awaited: it was submitted less than PATIENCE ago. A sweep ends when no unit is awaited.
 * - Behind: it is still with a worker, and sweeps go on with its last values. When it returns, its
 *   parts are reported by themselves, so that the caller judges again. A source whose last read
 *   fell behind is behind from the start of its next.
 * - Late: it has not returned by the deadline. stalls.c decides why, and the snapshot says so.
 *
 * The rules:
 *
 * - One sweep runs at a time. What is requested meanwhile makes up the next.
 * - A unit is never submitted twice, so each hung unit holds one thread at most.
 * - The first sweep, and node_sweep, are patient: they wait for a unit until it is late, because
 *   there are no last values to go on with. The agent's first sweep waits only FIRST_WAIT for a
 *   source, which is then pending.
 * - No unit waits for a source to return, so a slow source delays no other read.
 * - A unit that `runs_last`, such as the one for cables, starts only when no other is awaited. Only
 *   a patient sweep waits for it.
 * - The listing of devices goes to a worker together with the devices that are already known, so a
 *   poll that finds no change is one hand-off. Units that a listing adds join the same sweep.
 */
#include "reader/node.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "reader/capture.h"
#include "reader/helpers.h"
#include "reader/source_unit.h"
#include "reader/stalls.h"

enum {
	QUICK_TICK = 10, /* how soon another worker starts if one is held up */
	SLOW_TICK = 100,
	PATIENCE = 60,	     /* after this a sweep goes on without the unit */
	LONGEST_TICK = 1000, /* a longer gap means that this process was stopped */
	FIRST_WAIT = 500,
	MOST_NOTES = 256,
};

struct node {
	struct node_context context;
	struct unit_set *sources[SOURCE_COUNT + 1]; /* the sets of sources, NULL-terminated */
	struct stalls *stalls;
	struct strlist notes;
	int epoll, timer, log_fd;
	int64_t tick, ticked_at;

	unsigned wanted;   /* requested, and not begun */
	unsigned sweeping; /* begun, and not ended */
	bool outdated;	   /* the snapshot lacks some results */
	bool listed;	   /* a listing has ended since the last dispatch */
	bool patient;	   /* wait for the units until they are late */
	bool blocking;	   /* node_sweep is the caller, so that includes the sources */
};

static int watch(struct node *node, int fd)
{
	struct epoll_event event = {.events = EPOLLIN};

	return fd < 0 ? -1 : epoll_ctl(node->epoll, EPOLL_CTL_ADD, fd, &event);
}

/* The inventory comes first, and then each source that has a `read` hook. */
static int create_sets(struct node *node)
{
	struct unit_set **link = &node->context.sets, **listed = node->sources;

	if (!(*link = inventory_reader(&node->context)))
		return -1;
	FOR_EACH_SOURCE (source) {
		if (!source->reader->read)
			continue;
		link = &(*link)->next;
		if (!(*link = source_unit_create(&node->context, source)))
			return -1;
		*listed++ = *link;
		if (source->reader->fd)
			node->log_fd = source_unit_fd(*link);
	}
	return 0;
}

static int set_up(struct node *node, struct tree *tree, struct error *err)
{
	struct node_context *context = &node->context;

	context->tree = tree;
	tree->references++;
	snapshot_init(&context->snapshot);
	node->epoll = epoll_create1(EPOLL_CLOEXEC);
	node->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (!(context->pool = pool_create(err)))
		return -1;
	if (!(node->stalls = stalls_create(context)) || create_sets(node) < 0 ||
	    watch(node, node->timer) < 0 || watch(node, pool_fd(context->pool)) < 0)
		return error_errno(err, "cannot set up the reader");
	return 0;
}

struct node *node_create(const struct node_options *options, struct error *err)
{
	struct tree *tree = tree_create(options, err);
	struct node *node = tree ? calloc(1, sizeof *node) : NULL;

	if (node) {
		node->context.deadline = options->deadline > 0 ? options->deadline : 10 * SECOND;
		node->context.give_up_at = options->give_up_at ? options->give_up_at : INT64_MAX;
		node->patient = true;
		if (set_up(node, tree, err) < 0) {
			node_destroy(node);
			node = NULL;
		}
	} else if (tree) {
		error_no_memory(err);
	}
	tree_release(tree);
	return node;
}

void node_destroy(struct node *node)
{
	if (!node)
		return;
	stalls_destroy(node->stalls);
	for (struct unit_set *set; (set = node->context.sets);) {
		node->context.sets = set->next;
		set->destroy(set);
	}
	pool_destroy(node->context.pool);
	free(node->context.snapshot.log.records);
	snapshot_free(&node->context.snapshot);
	tree_release(node->context.tree);
	strlist_free(&node->notes);
	file_close(node->epoll);
	file_close(node->timer);
	free(node);
}

bool node_is_live(const struct node *node)
{
	return node->context.tree->live;
}

void node_set_deadline(struct node *node, int64_t deadline)
{
	node->context.deadline = deadline;
}

bool node_is_busy(const struct node *node)
{
	FOR_EACH_UNIT (&node->context, unit)
		if (unit->out)
			return true;
	return false;
}

size_t node_abandoned_helpers(const struct node *node)
{
	return helpers_abandoned(node->context.tree->helpers);
}

const struct snapshot *node_snapshot(const struct node *node)
{
	return &node->context.snapshot;
}

void node_request(struct node *node, unsigned parts)
{
	node->wanted |= parts;
	pool_signal(node->context.pool);
}

int node_fd(const struct node *node)
{
	return node->epoll;
}

void node_take_notes(struct node *node, struct strlist *notes)
{
	strlist_add_all(notes, &node->notes);
	strlist_free(&node->notes);
}

int node_capture_result(const struct node *node, struct error *err)
{
	return capture_result(node->context.tree->capture, err);
}

int node_log_fd(const struct node *node)
{
	return node->log_fd;
}

bool node_take_log(struct node *node, struct kernel_log *log)
{
	return kernel_log_move(log, &node->context.snapshot.log);
}

static void publish(struct node *node)
{
	FOR_EACH_SET (&node->context, set)
		set->publish(set);
	node->outdated = false;
}

/* Returns false if the unit is still with a worker. */
static bool take_back(struct node *node, struct unit_set *set, struct node_unit *unit)
{
	struct reader *reader = &unit->task.reader;

	if (!unit->out || !pool_take(node->context.pool, &unit->task, &unit->running))
		return false;
	unit->out = false;
	unit->hung_file[0] = '\0';
	unit->denied = reader->denied;
	node->outdated |= !set->take(set, unit);
	node->listed |= unit->is_listing;
	if (node->notes.count < MOST_NOTES)
		strlist_add_all(&node->notes, &reader->notes);
	strlist_free(&reader->notes);
	return true;
}

static bool is_awaited(const struct node *node, const struct node_unit *unit)
{
	if (!unit->out || unit->hung_file[0])
		return false;
	if (node->patient)
		return node->blocking || !unit->is_source || unit->waited < FIRST_WAIT;
	return !unit->runs_last && !unit->was_slow && unit->waited < PATIENCE;
}

/* Takes the results. Returns the parts of those that arrived after their sweep had ended. */
static unsigned gather(struct node *node)
{
	int64_t now = clock_mono(), elapsed = MIN(now - node->ticked_at, LONGEST_TICK);
	unsigned news = 0;

	node->ticked_at = now;
	FOR_EACH_UNIT (&node->context, unit) {
		bool awaited = is_awaited(node, unit);

		if (!take_back(node, its_set, unit) || awaited)
			continue;
		/* A listing reopens its sweep, so that new units are read before anyone judges. */
		if (unit->is_listing)
			node->sweeping |= unit->task.parts & SWEEP_ALL;
		else
			news |= unit->task.parts &
				(SWEEP_ALL | SWEEP_LOG | SWEEP_DUE | SWEEP_TRIAL | SWEEP_JOBS);
	}
	if (stalls_follow(node->stalls, elapsed)) {
		news |= node->sweeping ? 0 : SWEEP_STATE;
		node->outdated = true;
	}
	return news;
}

/* Leaves a source time to report its own timeout before it is late. */
static int64_t read_end(const struct node_context *context)
{
	return MIN(clock_mono() + context->deadline * 3 / 4,
		   context->give_up_at - context->deadline / 8);
}

static void submit(struct node *node, struct unit_set *set, struct node_unit *unit)
{
	unsigned parts = set->prepare(set, unit);

	if (!parts)
		return;
	unit->task.parts = parts;
	unit->pending &= ~parts;
	unit->out = true;
	if (unit->is_source) {
		unit->task.reader.ends_at = read_end(&node->context);
		unit->task.reader.extension = 0;
		unit->was_slow = unit->waited >= PATIENCE;
	}
	unit->waited = unit->stuck = unit->locked_out = 0;
	pool_submit(node->context.pool, &unit->task);
}

static bool any_awaited(const struct node *node)
{
	FOR_EACH_UNIT (&node->context, unit)
		if (is_awaited(node, unit))
			return true;
	return false;
}

/* Whether results are about to arrive on which other units' reads may depend. */
static bool inventory_is_due(const struct node *node)
{
	FOR_EACH_ACTIVE (node->context.sets, unit)
		if (is_awaited(node, unit) && unit->waited < PATIENCE)
			return true;
	return false;
}

/* Submits each idle unit that has pending reads. */
static void dispatch(struct node *node)
{
	bool listing = false, awaited = false, locked_out = false;

	node->listed = false;
	FOR_EACH_UNIT (&node->context, unit) {
		if (!unit->out && unit->pending && !unit->runs_last &&
		    !(unit->follows_listings && listing))
			submit(node, its_set, unit);
		listing |= unit->is_listing && is_awaited(node, unit);
		awaited |= !unit->is_source && is_awaited(node, unit);
		locked_out |= unit->hung_file[0] && unit->stall == READ_LOCKED_OUT;
	}
	/* These ask about what the others have found, and they need rtnl_lock too. */
	if (locked_out || awaited)
		return;
	FOR_EACH_UNIT (&node->context, unit)
		if (!unit->out && unit->pending && unit->runs_last)
			submit(node, its_set, unit);
}

static void begin_sweep(struct node *node)
{
	node->sweeping = node->wanted;
	node->wanted = 0;
	FOR_EACH_SET (&node->context, set)
		node->sweeping = set->assign(set, node->sweeping);
	node->ticked_at = clock_mono();
}

static void set_tick(struct node *node)
{
	int64_t tick = 0;
	struct timespec period;

	FOR_EACH_UNIT (&node->context, unit)
		if (tick != QUICK_TICK && unit->out && !unit_has_hung(unit))
			tick = node->blocking || unit->waited < PATIENCE ? QUICK_TICK : SLOW_TICK;
	if (tick == node->tick)
		return;
	node->tick = tick;
	period = (struct timespec){.tv_nsec = tick * 1000000};
	timerfd_settime(node->timer, 0, &(struct itimerspec){period, period}, NULL);
}

unsigned node_collect(struct node *node, unsigned parts)
{
	unsigned ended;
	uint64_t ticks = 0;
	bool ticked = node->tick && read(node->timer, &ticks, sizeof ticks) > 0;

	node->wanted |= parts;
	pool_clear_signal(node->context.pool);
	ended = gather(node);
	/* A rebuild visits every unit, so it is put off until the caller is about to judge. */
	if (node->outdated && ((ended && !node->patient) || !inventory_is_due(node)))
		publish(node);
	if (!node->sweeping && node->wanted)
		begin_sweep(node);
	if (node->listed || !inventory_is_due(node)) {
		dispatch(node);
		ticked = true;
	}
	if (ticked)
		pool_push(node->context.pool);
	set_tick(node);
	if (node->sweeping && any_awaited(node))
		return node->patient ? 0 : ended;
	ended |= node->sweeping;
	node->patient &= !node->sweeping;
	node->sweeping = 0;
	if (node->wanted)
		pool_signal(node->context.pool);
	return ended;
}

void node_sweep(struct node *node, unsigned parts)
{
	node->wanted |= parts;
	node->blocking = true;
	while (node->wanted || node->sweeping) {
		node->patient = true;
		node_collect(node, 0);
		if (node->sweeping)
			poll(&(struct pollfd){.fd = node->epoll, .events = POLLIN}, 1, -1);
	}
}

void node_set_scope(struct node *node, const struct node_scope *scope)
{
	node->context.scope = *scope;
	publish(node);
}

void node_reread_sources(struct node *node)
{
	for (struct unit_set **source = node->sources; *source; source++)
		if (source_unit_reread(*source))
			node_request(node, SWEEP_DUE);
}

void node_set_maintenance(struct node *node, bool on)
{
	node->context.tree->maintenance = on;
	for (struct unit_set **source = node->sources; *source; source++)
		if (source_unit_follow_maintenance(*source))
			node_request(node, SWEEP_DUE);
}

void node_begin_trial(struct node *node, const struct spec *spec)
{
	for (struct unit_set **source = node->sources; *source; source++)
		source_unit_begin_trial(*source, spec);
	node_request(node, SWEEP_TRIAL);
}

void node_trial_snapshot(const struct node *node, struct snapshot *snapshot)
{
	*snapshot = node->context.snapshot;
	for (struct unit_set *const *source = node->sources; *source; source++)
		source_unit_show_trial(*source, snapshot);
}

void node_end_trial(struct node *node)
{
	for (struct unit_set **source = node->sources; *source; source++)
		source_unit_end_trial(*source);
}

bool node_awaits_sources(const struct node *node)
{
	for (struct unit_set *const *source = node->sources; *source; source++)
		if (source_unit_is_pending(*source))
			return true;
	return false;
}
