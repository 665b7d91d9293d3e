/*
 * libripstop-trace-torch.so, which ripstop_torch.py loads into a rank and tells of its groups. The
 * exported functions are for that file alone, which calls none of them in the child of a fork.
 *
 * A thread of ours polls the flight recorders and samples the stacks. It never touches Python, so
 * it works while the GIL is held. Whatever ends the process in an orderly way polls once more.
 */
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "plugins/torch/backend.h"
#include "plugins/torch/stacks.h"
#include "plugins/torch/waiting.h"

#define EXPORT __attribute__((visibility("default")))
/* A rank that torchrun kills loses the records of its last interval. */
#define POLL_INTERVAL 10

EXPORT bool ripstop_torch_start(int rank, int world);
EXPORT void ripstop_torch_give_up(const char *why);
EXPORT void ripstop_torch_add_group(bool is_nccl, const char *key, const char *id, const char *name,
				    int rank, int size, const int *members);
EXPORT void ripstop_torch_close_group(const char *key);
EXPORT void ripstop_torch_message(const char *key, bool is_send, int peer, bool has_completed);
EXPORT void ripstop_torch_exception(const char *text);
EXPORT void ripstop_torch_exit(const char *text, bool is_uncaught);

enum { GLOO, NCCL };

static const char *const gloo_libraries[] = {"libtorch_cpu.so*", NULL};
static const char *const nccl_libraries[] = {"libtorch_cuda.so*", "libtorch_hip.so*", NULL};

static struct {
	pthread_mutex_t lock;
	pid_t pid;
	atomic_bool is_off;
	struct backend backends[2];
	char *exit_text; /* of a call of sys.exit that the job may have caught */
	bool has_recorded_exit;
	void (*earlier_terminate)(void);
} self = {
	.lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP,
	.backends = {[GLOO] = {"gloo:", gloo_libraries},
		     [NCCL] = {"nccl:", nccl_libraries, .is_nccl = true}},
};

/* Call it with the lock. */
static void give_up(const char *why)
{
	self.is_off = true;
	tracer_give_up(SEGMENT_TORCH, why);
}

/* Takes the lock, and polls. If it returns true, the caller must unlock. */
static bool lock_and_poll(void)
{
	struct error err;

	/* The lock is refused if the job's signal handler calls exit() while we hold it. */
	if (getpid() != self.pid || pthread_mutex_lock(&self.lock) != 0)
		return false;
	for (size_t i = 0; i < COUNT(self.backends) && !self.is_off; i++)
		if (backend_poll(&self.backends[i], &err) < 0)
			give_up(err.text);
	if (!self.is_off)
		return true;
	pthread_mutex_unlock(&self.lock);
	return false;
}

static void poll_recorders(void)
{
	if (lock_and_poll())
		pthread_mutex_unlock(&self.lock);
}

static void *follow(void *stacks)
{
	struct waiting waiting = {0};

	pthread_setname_np(pthread_self(), "ripstop");
	while (!self.is_off) {
		poll(NULL, 0, POLL_INTERVAL);
		if (lock_and_poll()) {
			/* A host's waits say little of the GPU that it runs ahead of. */
			if (!self.backends[NCCL].group_count)
				waiting_sample(&waiting);
			pthread_mutex_unlock(&self.lock);
		}
		stacks_update(stacks);
	}
	return NULL;
}

/* The thread blocks all signals, so that they go to the job's threads as before. */
static int start_thread(void)
{
	static struct stacks stacks;
	sigset_t all, before;
	pthread_t thread;
	int error;

	stacks_init(&stacks);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (!(error = pthread_create(&thread, NULL, follow, &stacks)))
		pthread_detach(thread);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return error ? -1 : 0;
}

static void at_exit(int status, void *arg)
{
	if (!lock_and_poll())
		return;
	if (status && self.exit_text)
		tracer_set_exception(self.exit_text);
	/* The job had caught it after all, and raised a SystemExit with status 0 in its place. */
	if (!status && self.has_recorded_exit)
		tracer_set_exception("");
	pthread_mutex_unlock(&self.lock);
}

static void at_terminate(void)
{
	poll_recorders();
	if (self.earlier_terminate)
		self.earlier_terminate();
	abort();
}

/*
 * When sizes differ, gloo throws on a thread of its own within microseconds of the call, and C++
 * aborts the process. std::set_terminate lets us save that call first, without a signal handler.
 */
static void catch_terminate(void)
{
	void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD);
	void (*(*set_terminate)(void (*)(void)))(void);

	*(void **)&set_terminate = library ? dlsym(library, "_ZSt13set_terminatePFvvE") : NULL;
	if (set_terminate)
		self.earlier_terminate = set_terminate(at_terminate);
}

bool ripstop_torch_start(int rank, int world)
{
	if (!tracer_open(rank, world))
		return false;
	self.pid = getpid();
	if (start_thread() < 0) {
		ripstop_torch_give_up("cannot start a thread; check the limit on processes");
		return false;
	}
	on_exit(at_exit, NULL);
	catch_terminate();
	return true;
}

void ripstop_torch_give_up(const char *why)
{
	pthread_mutex_lock(&self.lock);
	give_up(why);
	pthread_mutex_unlock(&self.lock);
}

void ripstop_torch_add_group(bool is_nccl, const char *key, const char *id, const char *name,
			     int rank, int size, const int *members)
{
	const struct tracer_group_info info = {SEGMENT_TORCH, id, name, rank, size, members};
	struct error err;

	if (!lock_and_poll())
		return;
	if (backend_add_group(&self.backends[is_nccl ? NCCL : GLOO], key, &info, &err) < 0)
		give_up(err.text);
	pthread_mutex_unlock(&self.lock);
}

void ripstop_torch_close_group(const char *key)
{
	if (!lock_and_poll())
		return;
	for (size_t i = 0; i < COUNT(self.backends); i++)
		backend_close_group(&self.backends[i], key);
	pthread_mutex_unlock(&self.lock);
}

void ripstop_torch_message(const char *key, bool is_send, int peer, bool has_completed)
{
	enum tracer_direction direction = is_send ? TRACER_SEND : TRACER_RECEIVE;
	struct tracer_group *group;

	pthread_mutex_lock(&self.lock);
	group = self.is_off ? NULL : backend_find_group(&self.backends[GLOO], key);
	if (has_completed)
		tracer_complete_message(group, direction, peer);
	else
		tracer_enqueue_message(group, direction, peer);
	pthread_mutex_unlock(&self.lock);
}

void ripstop_torch_exception(const char *text)
{
	if (!lock_and_poll())
		return;
	free(self.exit_text);
	self.exit_text = NULL;
	tracer_set_exception(text);
	pthread_mutex_unlock(&self.lock);
}

/* Unless the call of sys.exit is known to be uncaught, its text waits for the exit status. */
void ripstop_torch_exit(const char *text, bool is_uncaught)
{
	if (!lock_and_poll())
		return;
	free(self.exit_text);
	self.exit_text = is_uncaught ? NULL : strdup(text);
	self.has_recorded_exit |= is_uncaught;
	if (is_uncaught)
		tracer_set_exception(text);
	pthread_mutex_unlock(&self.lock);
}
