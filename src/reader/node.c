/* Sweeps: which unit reads what and when, and how long each is waited for. */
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
#include "inventory/read.h"
#include "inventory/read_identity.h"
#include "reader/capture.h"
#include "reader/helpers.h"
#include "reader/stalls.h"

enum {
	QUICK_TICK = 10, /* how soon a held-up worker gets help */
	SLOW_TICK = 100,
	PATIENCE = 60,	      /* after this a sweep goes on without the unit */
	LONGEST_TICK = 1000,  /* more means that we were stopped, which is no device's fault */
	LONGEST_RESET = 2000, /* the kernel allows a second for a bus reset, and then polls */
	MOST_NOTES = 256,
};

struct node {
	struct inventory inventory;
	struct stalls *stalls;
	struct strlist notes;
	int64_t deadline;
	int epoll, timer;
	int64_t tick, ticked_at;

	int64_t reload_ends; /* when to stop waiting for a driver or a module, or 0 */
	unsigned wanted;     /* asked for, and not begun */
	unsigned sweeping;   /* begun, and not ended */
	bool outdated;	     /* the snapshot lacks some results */
	bool patient;	     /* wait for every unit, up to the deadline */
};

static void free_values(const struct source *source, void *values)
{
	if (values && source->reader->free_values)
		source->reader->free_values(values);
	free(values);
}

static void read_sources(struct node *node, unsigned parts)
{
	struct snapshot *snapshot = &node->inventory.snapshot;

	FOR_EACH_SOURCE (source) {
		const struct source_reader *reader = source->reader;
		void *last = snapshot->readings[source->id].values, *values;
		int64_t due = last && reader->next_read ? reader->next_read(last) : 0;

		if (!(parts & reader->sweeps) && (!due || due > clock_mono()))
			continue;
		values = calloc(1, reader->size);
		if (!values ||
		    (reader->prepare &&
		     reader->prepare(values, snapshot, node->inventory.scope.spec) < 0) ||
		    reader->read(values, &node->inventory.reader, NULL) < 0) {
			free_values(source, values);
			continue;
		}
		snapshot->readings[source->id].values = values;
		if (reader->publish)
			reader->publish(values, snapshot);
		free_values(source, last);
	}
}

static int watch(struct node *node, int fd)
{
	struct epoll_event event = {.events = EPOLLIN};

	return fd < 0 ? -1 : epoll_ctl(node->epoll, EPOLL_CTL_ADD, fd, &event);
}

static int set_up(struct node *node, struct tree *tree, struct error *err)
{
	struct inventory *inventory = &node->inventory;

	reader_init(&inventory->reader, tree);
	snapshot_init(&inventory->snapshot);
	node->epoll = epoll_create1(EPOLL_CLOEXEC);
	node->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (!(inventory->pool = pool_create(err)))
		return -1;
	if (!(inventory->cables = cables_unit_create(tree)) ||
	    !(node->stalls = stalls_create(inventory)))
		return error_no_memory(err);
	if (watch(node, node->timer) < 0 || watch(node, pool_fd(inventory->pool)) < 0)
		return error_errno(err, "cannot set up the reader");
	host_read_identity(&inventory->reader, &inventory->snapshot);
	host_read_boot(&inventory->reader, &inventory->snapshot);
	return 0;
}

struct node *node_create(const struct node_options *options, struct error *err)
{
	struct tree *tree = tree_create(options, err);
	struct node *node = tree ? calloc(1, sizeof *node) : NULL;

	if (node) {
		node->deadline = options->deadline > 0 ? options->deadline : 10 * SECOND;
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
	FOR_EACH_SOURCE (source)
		free_values(source, node->inventory.snapshot.readings[source->id].values);
	stalls_destroy(node->stalls);
	inventory_free(&node->inventory);
	pool_destroy(node->inventory.pool);
	strlist_free(&node->notes);
	file_close(node->epoll);
	file_close(node->timer);
	free(node);
}

bool node_is_live(const struct node *node)
{
	return node->inventory.reader.tree->live;
}

int node_set_scope(struct node *node, const struct node_scope *scope, struct error *err)
{
	node->inventory.scope = *scope;
	if (!node->patient)
		read_sources(node, SWEEP_ALL);
	inventory_publish(&node->inventory);
	return 0;
}

void node_set_deadline(struct node *node, int64_t deadline)
{
	node->deadline = deadline;
}

bool node_is_busy(const struct node *node)
{
	FOR_EACH_ACTIVE(&node->inventory, unit)
	if (unit->out)
		return true;
	return false;
}

size_t node_abandoned_helpers(const struct node *node)
{
	return helpers_abandoned(node->inventory.reader.tree->helpers);
}

const struct snapshot *node_snapshot(const struct node *node)
{
	return &node->inventory.snapshot;
}

void node_request(struct node *node, unsigned parts)
{
	node->wanted |= parts;
	pool_signal(node->inventory.pool);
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
	return capture_result(node->inventory.reader.tree->capture, err);
}

static void take_result(struct node *node, struct node_unit *unit)
{
	struct reader *reader = &unit->task.reader;

	unit->out = false;
	unit->hung_file[0] = '\0';
	unit->denied = reader->denied;
	if (unit->take(unit) == 0)
		unit->has_result = true;
	else if (errno == ESTALE && !node->inventory.snapshot.unreadable[0])
		node->wanted |= node->inventory.crowded ? SWEEP_STATE | SWEEP_PCIE : SWEEP_STATE;
	if (node->notes.count < MOST_NOTES)
		strlist_add_all(&node->notes, &reader->notes);
	strlist_free(&reader->notes);
}

static bool is_awaited(const struct node *node, const struct node_unit *unit)
{
	if (!unit->out || unit->hung_file[0])
		return false;
	return node->patient || (unit != node->inventory.cables && unit->waited < PATIENCE);
}

/* Takes in the results. Returns the parts that no sweep will report. */
static unsigned gather(struct node *node)
{
	struct inventory *inventory = &node->inventory;
	int64_t now = clock_mono(), elapsed = MIN(now - node->ticked_at, LONGEST_TICK);
	unsigned news = 0;

	node->ticked_at = now;
	FOR_EACH_ACTIVE(inventory, unit)
	{
		bool awaited = is_awaited(node, unit);

		if (!unit->out || !pool_take(inventory->pool, &unit->task, &unit->running))
			continue;
		take_result(node, unit);
		news |= awaited ? 0 : unit->task.parts & SWEEP_ALL;
		node->outdated |= !inventory_publish_unit(inventory, unit);
	}
	if (stalls_follow(node->stalls, elapsed, node->deadline)) {
		news |= node->sweeping ? 0 : SWEEP_STATE;
		node->outdated = true;
	}
	return news;
}

static void submit(struct node *node, struct node_unit *unit, unsigned parts)
{
	if (!parts)
		return;
	unit->task.parts = parts;
	unit->pending &= ~parts;
	unit->out = true;
	unit->waited = unit->stuck = unit->locked_out = 0;
	pool_submit(node->inventory.pool, &unit->task);
}

static bool any_awaited(const struct node *node)
{
	FOR_EACH_ACTIVE(&node->inventory, unit)
	if (is_awaited(node, unit))
		return true;
	return false;
}

/* Counters wait until the card is identified. */
static void submit_device(struct node *node, struct device_unit *device)
{
	unsigned parts = device->unit.pending;

	if (parts & SWEEP_COUNTERS &&
	    !inventory_may_count(&node->inventory, device, &device->may_count))
		parts &= ~SWEEP_COUNTERS;
	device->polled = device->judged;
	submit(node, &device->unit, parts);
}

static void submit_function(struct node *node, struct pci_unit *function)
{
	const struct unserved *unserved =
		snapshot_unserved(&node->inventory.snapshot, function->result.address);

	function->unserved = unserved && unserved->state >= UNSERVED_NO_MODULE;
	function->reset_time = MIN(LONGEST_RESET, node->deadline * 3 / 4);
	submit(node, &function->unit, function->unit.pending);
}

/* Submits each idle unit that has pending reads. */
static void dispatch(struct node *node)
{
	struct inventory *inventory = &node->inventory;
	struct node_unit *cables = inventory->cables;
	bool locked_out = false;

	FOR_EACH_ACTIVE(inventory, unit)
	{
		locked_out |= unit->hung_file[0] && unit->stall == READ_LOCKED_OUT;
		if (unit->out || !unit->pending || unit == cables)
			continue;
		if (unit->is_device)
			submit_device(node, (struct device_unit *)unit);
		else
			submit_function(node, (struct pci_unit *)unit);
	}
	/* Last, since it asks about the ports that the others find. It needs rtnl_lock too. */
	if (cables->pending && !cables->out && !any_awaited(node) && !locked_out &&
	    cables_unit_prepare(cables, &inventory->snapshot) == 0)
		submit(node, cables, cables->pending);
}

static void begin_sweep(struct node *node)
{
	struct inventory *inventory = &node->inventory;
	bool surveyed;

	node->sweeping = node->wanted;
	node->wanted = 0;
	if (node->reload_ends && clock_mono() >= node->reload_ends)
		node->sweeping |= SWEEP_PCIE | SWEEP_CONFIG;
	tree_survey(inventory->reader.tree);
	host_read_boot(&inventory->reader, &inventory->snapshot);
	if (node->sweeping & SWEEP_CONFIG) {
		host_read_identity(&inventory->reader, &inventory->snapshot);
	}
	read_sources(node, node->sweeping);
	if ((surveyed = inventory_survey(inventory, node->sweeping & SWEEP_PCIE)))
		inventory_publish(inventory);
	if (surveyed || node->sweeping & SWEEP_CONFIG)
		node->reload_ends = inventory_reload_end(inventory);
	inventory_assign(inventory, node->sweeping);
	node->ticked_at = clock_mono();
}

static void set_tick(struct node *node)
{
	int64_t tick = 0;
	struct timespec period;

	FOR_EACH_ACTIVE(&node->inventory, unit)
	if (tick != QUICK_TICK && unit->out && !unit_has_hung(unit))
		tick = unit->waited < PATIENCE ? QUICK_TICK : SLOW_TICK;
	if (tick == node->tick)
		return;
	node->tick = tick;
	period = (struct timespec){.tv_nsec = tick * 1000000};
	timerfd_settime(node->timer, 0, &(struct itimerspec){period, period}, NULL);
}

unsigned node_collect(struct node *node)
{
	unsigned ended;
	uint64_t ticks = 0;
	bool ticked = node->tick && read(node->timer, &ticks, sizeof ticks) > 0;

	pool_clear_signal(node->inventory.pool);
	ended = gather(node);
	/* A rebuild passes over every unit, so it waits until someone is about to judge. */
	if (node->outdated && ((ended && !node->patient) || !any_awaited(node))) {
		inventory_publish(&node->inventory);
		node->outdated = false;
	}
	if (!node->sweeping && node->wanted)
		begin_sweep(node);
	if (!any_awaited(node)) {
		dispatch(node);
		ticked = true;
	}
	if (ticked)
		pool_push(node->inventory.pool);
	set_tick(node);
	if (node->sweeping && any_awaited(node))
		return node->patient ? 0 : ended;
	ended |= node->sweeping;
	node->patient &= !node->sweeping;
	node->sweeping = 0;
	if (node->wanted)
		pool_signal(node->inventory.pool);
	return ended;
}

void node_sweep(struct node *node, unsigned parts)
{
	node->wanted |= parts;
	while (node->wanted || node->sweeping) {
		node->patient = true;
		node_collect(node);
		if (node->sweeping)
			poll(&(struct pollfd){.fd = node->epoll, .events = POLLIN}, 1, -1);
	}
}
