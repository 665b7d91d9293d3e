/*
 * The tracer's life in a process. Tracing is off until the first tracer_open has got a segment and
 * a watch from the agent. If that fails, it stays off. It also ends at exit(), and in the child of
 * a fork. The segment is never unmapped, because any thread may be writing a collective.
 */
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/attach.h"
#include "lib/watch.h"
#include "tracer/private.h"

/* All ranks of a node ask at once, on a node that is busy with starting them. */
#define OPEN_LIMIT_MS 5000
#define RETRY_MS 10

struct tracer tracer = {.lock = PTHREAD_MUTEX_INITIALIZER};

static atomic_bool opened; /* tracer_open has finished, or this is a child */
static atomic_bool said_off;
static pid_t owner;

/* The line is dropped if writing it could block the job, or raise SIGPIPE in it. */
void tracer_say_off(const char *why)
{
	struct pollfd stream = {.fd = STDERR_FILENO, .events = POLLOUT};
	char line[512];
	int len = snprintf(line, sizeof line, "ripstop: tracing is off: %.400s\n", why);

	if (!atomic_exchange(&said_off, true) && poll(&stream, 1, 0) == 1 &&
	    stream.revents == POLLOUT)
		(void)!write(STDERR_FILENO, line, (size_t)len);
}

struct segment *tracer_lock(int *saved_errno)
{
	struct segment *segment = tracer.segment;

	*saved_errno = errno;
	if (segment)
		pthread_mutex_lock(&tracer.lock);
	return segment;
}

void tracer_unlock(int saved_errno)
{
	pthread_mutex_unlock(&tracer.lock);
	errno = saved_errno;
}

int tracer_allocate(size_t offset, size_t size)
{
	return session_allocate(tracer.session, SESSION_SEGMENT, offset, size);
}

int tracer_start_watch(void)
{
	if (!tracer.watch)
		tracer.watch = session_start_watch(TRACER_WATCH, tracer.settings);
	return tracer.watch ? 0 : -1;
}

void tracer_stop_watch(void)
{
	ripstop_watch_stop(atomic_exchange(&tracer.watch, NULL));
}

/* Only a parent is sure to learn an exit status, so the rank records its own. */
static void record_exit(int status, void *arg)
{
	struct segment *segment = getpid() == owner ? atomic_exchange(&tracer.segment, NULL) : NULL;

	if (!segment)
		return;
	segment->header.exit_status = status & 0xff;
	segment->header.exit_ns = tracer_now();
	tracer_stop_watch();
}

/* A data loader's worker must not write into its parent's records. */
static void after_fork_in_child(void)
{
	opened = said_off = true;
	tracer.segment = NULL;
	tracer.watch = NULL;
}

static bool pause_before_retry(struct timespec deadline)
{
	struct timespec then = call_deadline_in(RETRY_MS);

	errno = ETIMEDOUT;
	if (then.tv_sec > deadline.tv_sec ||
	    (then.tv_sec == deadline.tv_sec && then.tv_nsec > deadline.tv_nsec))
		return false;
	poll(NULL, 0, RETRY_MS);
	return true;
}

static int attach(int rank, struct timespec deadline)
{
	static char job[RIPSTOP_JOB_MAX + 1];

	launcher_name_job(job, sizeof job);
	session_name(job, rank);
	if (!(tracer.session = session_get(NULL, deadline)))
		return -1;
	while (tracer.session->state == SESSION_PENDING)
		if (!pause_before_retry(deadline))
			return -1;
	errno = EDQUOT; /* the usual reason for a late refusal */
	return tracer.session->state == SESSION_ATTACHED ? 0 : -1;
}

static int ask_for_segment(struct timespec deadline)
{
	struct call call = {
		.agent_socket = tracer.session->agent_socket,
		.deadline = deadline,
		.request = {.op = WIRE_TRACE, .session = tracer.session->id, .slot = SEGMENT_MAGIC},
	};

	tracer_copy(call.request.job, SEGMENT_LAUNCH_MAX + 1, getenv(TRACE_ENV_LAUNCH));
	while (call_agent(&call) < 0)
		if (!call_was_slow(errno) || !pause_before_retry(deadline))
			return -1;
	close(call.fds[WIRE_PIPE]);
	return session_keep(tracer.session, SESSION_SEGMENT, call.fds[WIRE_FILE]);
}

static struct segment *map_segment(int rank)
{
	struct timespec deadline = call_deadline_in(OPEN_LIMIT_MS);
	struct segment *segment;

	if (attach(rank, deadline) < 0 || ask_for_segment(deadline) < 0 ||
	    tracer_allocate(0, offsetof(struct segment, groups)) < 0)
		return NULL;
	segment = mmap(NULL, sizeof *segment, PROT_READ | PROT_WRITE, MAP_SHARED,
		       tracer.session->fds[SESSION_SEGMENT], 0);
	return segment == MAP_FAILED ? NULL : segment;
}

static const char *describe_error(int error)
{
	if (error == EPROTO)
		return "the Ripstop agent is of another version than the tracer; upgrade the older";
	if (error == EDQUOT)
		return "this user has too many watches or traced processes on this node";
	return ripstop_strerror(error);
}

/* `by_proxy` makes only a crash or SIGKILL a death, and not a job that is told to end. */
static int read_settings(void)
{
	int32_t period = launcher_text(TRACE_ENV_PERIOD)[0] ? launcher_number(TRACE_ENV_PERIOD)
							    : TRACE_DEFAULT_PERIOD_MS;

	tracer.settings.period_ms = (uint32_t)period;
	tracer.settings.report_only = !strcmp(launcher_text(TRACE_ENV_REPORT_ONLY), "1");
	tracer.settings.by_proxy = true;
	return period > 0 ? 0 : -1;
}

/* Returns NULL, or why tracing stays off. */
static const char *start(int rank, int world)
{
	struct segment_header who = {0};
	struct segment *segment;

	if (read_settings() < 0)
		return TRACE_ENV_PERIOD " must be a number of milliseconds from 1 to 2147483647";
	launcher_describe(&who, rank, world);
	owner = getpid();
	if (pthread_atfork(NULL, NULL, after_fork_in_child) || on_exit(record_exit, NULL))
		return strerror(ENOMEM);
	if (!(segment = map_segment(who.rank)) || tracer_start_watch() < 0)
		return describe_error(errno);
	memcpy(&segment->header, &who, sizeof who);
	segment->header.magic = SEGMENT_MAGIC;
	tracer.segment = segment;
	return NULL;
}

bool tracer_open(int rank, int world)
{
	int saved = errno;
	const char *failure;

	if (opened || strcmp(launcher_text(TRACE_ENV), "1") != 0)
		return tracer.segment != NULL;
	pthread_mutex_lock(&tracer.lock);
	if (!opened && (failure = start(rank, world)))
		tracer_say_off(failure);
	opened = true;
	tracer_unlock(saved);
	return tracer.segment != NULL;
}

void tracer_beat(void)
{
	ripstop_beat(tracer.watch);
}

int64_t tracer_silence_ms(void)
{
	struct timespec now;
	int64_t beat;

	if (!tracer.watch)
		return 0;
	beat = session_current()->slots[0].beat_ns;
	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return ((int64_t)now.tv_sec * 1000000000 + now.tv_nsec - beat) / 1000000;
}

int64_t tracer_period_ms(void)
{
	return tracer.segment ? tracer.settings.period_ms : 0;
}
