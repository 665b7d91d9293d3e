#include "agent/sweeps.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

#include "agent/status_note.h"
#include "agent/timer.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"
#include "reader/node.h"
#include "reader/wakeups.h"

static_assert(SWEEP_ALL == (1 << INTERVALS) - 1 && SWEEP_CABLES == 1 << EVERY_CABLES,
	      "each part of a sweep has an interval");

enum {
	/* Cables are slow to read, and the first verdict does not need them. */
	FIRST_SWEEP = (SWEEP_ALL & ~SWEEP_CABLES) | SWEEP_LOG,
	/* Timers that are due this close together share one wakeup. */
	SLACK_MS = 5,
	/* A flood in the kernel log costs ten judgements a second at most. */
	LOG_PAUSE_MS = 100,
};

/* After a link changes, its far end is read soon, and again once LLDP has had time to arrive. */
#define CABLES_SOON (2 * SECOND)
#define CABLES_LATER (40 * SECOND)

struct sweeps {
	struct sweeps_deps deps;
	unsigned awaited; /* the parts of the first sweep that have not ended */
	uint64_t ended[INTERVALS];

	struct event *tick, *results;
	int64_t due[INTERVALS], chores_due; /* monotonic */
	uint64_t links;			    /* a digest of the links' states */
	bool cables_again;

	struct wakeups *wakeups; /* NULL unless the tree is live */
	struct event *woken;

	struct event *logged, *log_pause;
	struct error wakeups_error, log_error; /* empty while all is well */
};

/* Logs a lasting problem only once. */
static void log_if_new(struct error *last, const struct error *now)
{
	if (!text_equal(last->text, now->text))
		log_warning("%s", now->text);
	*last = *now;
}

/* Hands new records to the judge, and returns whether there were any. */
static bool take_log(struct sweeps *sweeps)
{
	const char *problem = node_snapshot(sweeps->deps.node)->log_problem;
	struct error err;

	if (problem[0]) {
		error_set(&err, "kernel errors and Xids go unseen: %s", problem);
		log_if_new(&sweeps->log_error, &err);
	} else {
		sweeps->log_error.text[0] = '\0';
	}
	return node_take_log(sweeps->deps.node, judging_log(sweeps->deps.judging));
}

/* While judging fails, the records pile up, and further ones are left in the kernel. */
static unsigned log_part(const struct sweeps *sweeps)
{
	return judging_log(sweeps->deps.judging)->count < MOST_LOG_RECORDS ? SWEEP_LOG : 0;
}

static void collect(struct sweeps *sweeps, unsigned parts);

static void on_log(int fd, short what, void *arg)
{
	struct sweeps *sweeps = arg;

	event_del(sweeps->logged);
	timer_start(sweeps->log_pause, LOG_PAUSE_MS);
	collect(sweeps, log_part(sweeps));
}

static void on_log_pause(int fd, short what, void *arg)
{
	struct sweeps *sweeps = arg;

	if (event_add(sweeps->logged, NULL) < 0)
		timer_start(sweeps->log_pause, SECOND);
}

static void on_wakeup(int fd, short what, void *arg)
{
	struct sweeps *sweeps = arg;
	unsigned parts = wakeups_read(sweeps->wakeups, node_snapshot(sweeps->deps.node));

	if (parts)
		collect(sweeps, parts);
}

/* If `due` has come, moves it on by whole intervals, so that the timers stay in step. */
static bool has_come(int64_t *due, int64_t every, int64_t now)
{
	if (*due > now + SLACK_MS)
		return false;
	*due += ((now + SLACK_MS - *due) / every + 1) * every;
	return true;
}

/* Runs each second whatever the intervals, because reports and the boot grace expire with time. */
static void run_periodic_work(struct sweeps *sweeps, int64_t now)
{
	sweeps->deps.tick(sweeps->deps.arg);
	if (now - judging_time(sweeps->deps.judging).mono >= SECOND + SECOND / 2)
		judging_run(sweeps->deps.judging);
}

static void on_tick(int fd, short what, void *arg)
{
	struct sweeps *sweeps = arg;
	const int64_t *intervals = sweeps->deps.config->intervals;
	int64_t now = clock_mono(), next;
	unsigned parts = 0;

	if (has_come(&sweeps->chores_due, MIN(intervals[EVERY_STATE], SECOND), now)) {
		run_periodic_work(sweeps, now);
		parts = log_part(sweeps);
	}
	for (int i = 0; i < INTERVALS; i++)
		if (has_come(&sweeps->due[i], intervals[i], now))
			parts |= 1U << i;
	if ((parts & SWEEP_CABLES) && sweeps->cables_again) {
		sweeps->due[EVERY_CABLES] = MIN(sweeps->due[EVERY_CABLES], now + CABLES_LATER);
		sweeps->cables_again = false;
	}
	if (parts)
		collect(sweeps, parts);
	next = sweeps->chores_due;
	for (int i = 0; i < INTERVALS; i++)
		next = MIN(next, sweeps->due[i]);
	timer_start(sweeps->tick, next - clock_mono());
}

static uint64_t digest_links(const struct snapshot *snapshot)
{
	uint64_t digest = 0;

	for (size_t d = 0; d < snapshot->device_count; d++) {
		if (!device_counts(snapshot, &snapshot->devices[d])) /* its cable is never asked */
			continue;
		for (size_t p = 0; p < snapshot->devices[d].port_count; p++) {
			const struct port *port = &snapshot->devices[d].ports[p];

			digest = digest * 1000003 + (uint64_t)port->carrier_downs * 4 +
				 (uint64_t)port_is_up(port);
		}
	}
	return digest;
}

static void follow_links(struct sweeps *sweeps)
{
	uint64_t links = digest_links(node_snapshot(sweeps->deps.node));
	int64_t soon = clock_mono() + CABLES_SOON;

	if (links == sweeps->links)
		return;
	sweeps->links = links;
	sweeps->due[EVERY_CABLES] = MIN(sweeps->due[EVERY_CABLES], soon);
	sweeps->cables_again = true;
}

static void begin(struct sweeps *sweeps)
{
	int64_t now = clock_mono();

	for (int i = 0; i < INTERVALS; i++)
		sweeps->due[i] = i == EVERY_CABLES ? now : now + sweeps->deps.config->intervals[i];
	sweeps->chores_due = now;
	timer_start(sweeps->tick, 0);
	judging_begin(sweeps->deps.judging);
	sweeps->deps.ready(sweeps->deps.arg);
}

static void log_notes(struct node *node)
{
	struct strlist notes = {0};

	node_take_notes(node, &notes);
	for (size_t i = 0; i < notes.count; i++)
		log_info("%s", notes.items[i]);
	strlist_free(&notes);
}

/* Requests `parts`, and judges if a sweep has ended. */
static void collect(struct sweeps *sweeps, unsigned parts)
{
	unsigned ended = node_collect(sweeps->deps.node, parts);

	/* A read of the log that found nothing needs no judgement. */
	if (!ended || (!take_log(sweeps) && ended == SWEEP_LOG && !sweeps->awaited))
		return;
	for (int i = 0; i < INTERVALS; i++)
		sweeps->ended[i] += (ended >> i) & 1;
	log_notes(sweeps->deps.node);
	follow_links(sweeps);
	if (ended & SWEEP_CABLES)
		far_ends_update(sweeps->deps.far_ends, node_snapshot(sweeps->deps.node));
	if (!sweeps->awaited)
		judging_run(sweeps->deps.judging);
	else if (!(sweeps->awaited &= ~ended))
		begin(sweeps);
}

static void on_results(int fd, short what, void *sweeps)
{
	collect(sweeps, 0);
}

/*
 * Polling finds the same changes as the kernel's signals, so it is only a warning if they are
 * unavailable.
 */
static int listen_to_kernel(struct sweeps *sweeps, struct error *err)
{
	struct error lack;

	if (node_is_live(sweeps->deps.node) && !(sweeps->wakeups = wakeups_create(&lack))) {
		error_prefix(&lack, "link changes are seen only by polling");
		log_if_new(&sweeps->wakeups_error, &lack);
	}
	if (sweeps->wakeups && reader_new(&sweeps->woken, sweeps->deps.loop,
					  wakeups_fd(sweeps->wakeups), on_wakeup, sweeps, err))
		return -1;
	return reader_new(&sweeps->logged, sweeps->deps.loop, node_log_fd(sweeps->deps.node),
			  on_log, sweeps, err);
}

static int set_up(struct sweeps *sweeps, struct error *err)
{
	struct event_base *loop = sweeps->deps.loop;
	struct node *node = sweeps->deps.node;

	if (timer_new(&sweeps->tick, loop, on_tick, sweeps, err) < 0 ||
	    timer_new(&sweeps->log_pause, loop, on_log_pause, sweeps, err) < 0 ||
	    reader_new(&sweeps->results, loop, node_fd(node), on_results, sweeps, err) < 0 ||
	    listen_to_kernel(sweeps, err) < 0)
		return -1;
	node_request(node, FIRST_SWEEP);
	return 0;
}

struct sweeps *sweeps_create(const struct sweeps_deps *deps, struct error *err)
{
	struct sweeps *sweeps = malloc(sizeof *sweeps);

	if (!sweeps) {
		error_no_memory(err);
		return NULL;
	}
	*sweeps = (struct sweeps){.deps = *deps, .awaited = FIRST_SWEEP};
	if (set_up(sweeps, err) == 0)
		return sweeps;
	sweeps_destroy(sweeps);
	return NULL;
}

void sweeps_destroy(struct sweeps *sweeps)
{
	if (!sweeps)
		return;
	timer_free(sweeps->tick);
	timer_free(sweeps->results);
	timer_free(sweeps->woken);
	timer_free(sweeps->logged);
	timer_free(sweeps->log_pause);
	wakeups_destroy(sweeps->wakeups);
	free(sweeps);
}

int sweeps_status(const struct sweeps *sweeps, json_t *status)
{
	size_t abandoned = node_abandoned_helpers(sweeps->deps.node);
	json_t *ended = json_object();
	int rc = 0;

	for (int i = 0; i < INTERVALS; i++)
		rc |= json_object_set_new(ended, interval_names[i],
					  json_integer((json_int_t)sweeps->ended[i]));
	rc |= json_object_set_new(status, "sweeps", ended);
	rc |= json_object_set_new(status, "abandoned_helpers", json_integer((json_int_t)abandoned));
	if (abandoned)
		rc |= status_note(
			status,
			"%zu helper process%s stuck in the kernel; `pgrep -a ripstop-helper` "
			"shows on which device or mount",
			abandoned, abandoned == 1 ? " is" : "es are");
	if (node_snapshot(sweeps->deps.node)->needs_root)
		rc |= status_note(status,
				  "serial numbers and PCIe settings can be read only by root");
	if (sweeps->wakeups_error.text[0])
		rc |= status_note(status, "%s", sweeps->wakeups_error.text);
	if (sweeps->log_error.text[0])
		rc |= status_note(status, "%s", sweeps->log_error.text);
	return rc;
}

void sweeps_metrics(const struct sweeps *sweeps, struct buf *out)
{
	metrics_single(out, "ripstop_abandoned_helpers", "gauge",
		       "Helper processes that were killed at their deadline and have not ended.",
		       (double)node_abandoned_helpers(sweeps->deps.node));
	metrics_family(out, "ripstop_sweeps_total", "counter", "Readings of the node, by part.");
	for (int i = 0; i < INTERVALS; i++)
		metrics_u64(out, "ripstop_sweeps_total", LABELS("part", interval_names[i]),
			    sweeps->ended[i]);
}
