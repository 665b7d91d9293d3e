#include "reader/pool.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/file.h"

enum { STACK_SIZE = 512 << 10 };

struct pool {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	int fd;
	struct task *queue, **tail;
	unsigned workers, busy;
	bool progressed; /* a task was started since the last push */
	bool closing, orphaned;
};

struct pool *pool_create(struct error *err)
{
	struct pool *pool = malloc(sizeof *pool);
	int fd = pool ? eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) : -1;

	if (fd < 0) {
		error_errno(err, "cannot set up the reader");
		free(pool);
		return NULL;
	}
	*pool = (struct pool){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.fd = fd,
		.tail = &pool->queue,
	};
	return pool;
}

/* Unlocks the pool, and frees it once it is destroyed and has no workers left. */
static void leave(struct pool *pool)
{
	bool last = pool->orphaned && !pool->workers;

	pthread_mutex_unlock(&pool->lock);
	if (last) {
		file_close(pool->fd);
		free(pool);
	}
}

void pool_destroy(struct pool *pool)
{
	if (!pool)
		return;
	pthread_mutex_lock(&pool->lock);
	pool->closing = true;
	pthread_cond_broadcast(&pool->changed);
	while (pool->workers > pool->busy)
		pthread_cond_wait(&pool->changed, &pool->lock);
	pool->orphaned = true;
	leave(pool);
}

int pool_fd(const struct pool *pool)
{
	return pool->fd;
}

void pool_signal(struct pool *pool)
{
	eventfd_write(pool->fd, 1);
}

void pool_clear_signal(struct pool *pool)
{
	eventfd_read(pool->fd, &(eventfd_t){0});
}

static void unlink_task(struct pool *pool, struct task *task)
{
	struct task **link = &pool->queue;

	while (*link != task)
		link = &(*link)->next;
	if (!(*link = task->next))
		pool->tail = link;
}

static void run_next(struct pool *pool)
{
	struct task *task = pool->queue;

	unlink_task(pool, task);
	task->state = TASK_RUNNING;
	pool->progressed = true;
	pool->busy++;
	pthread_mutex_unlock(&pool->lock);
	task->run(task);
	pthread_mutex_lock(&pool->lock);
	pool->busy--;
	task->state = TASK_DONE;
	if (task->abandoned)
		task->destroy(task);
	if (pool->queue)
		return;
	/* The node's thread takes the lock as soon as it wakes, and would have to sleep again. */
	pthread_mutex_unlock(&pool->lock);
	pool_signal(pool);
	pthread_mutex_lock(&pool->lock);
}

static void *work(void *arg)
{
	struct pool *pool = arg;

	pthread_mutex_lock(&pool->lock);
	/* One idle worker is enough. */
	while (!pool->closing && (pool->queue || pool->workers - pool->busy == 1)) {
		if (pool->queue)
			run_next(pool);
		else
			pthread_cond_wait(&pool->changed, &pool->lock);
	}
	pool->workers--;
	pthread_cond_broadcast(&pool->changed);
	leave(pool);
	return NULL;
}

/* A failure leaves the tasks queued for the next push. */
static void start_worker(struct pool *pool)
{
	pthread_attr_t attributes;
	sigset_t all, before;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (pthread_create(&thread, &attributes, work, pool) == 0)
		pool->workers++;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
}

void pool_submit(struct pool *pool, struct task *task)
{
	pthread_mutex_lock(&pool->lock);
	task->state = TASK_QUEUED;
	task->next = NULL;
	*pool->tail = task;
	pool->tail = &task->next;
	pool->progressed = false;
	pthread_mutex_unlock(&pool->lock);
}

void pool_push(struct pool *pool)
{
	bool wake;

	pthread_mutex_lock(&pool->lock);
	wake = pool->queue && pool->workers > pool->busy;
	if (pool->queue && !wake && !pool->progressed)
		start_worker(pool);
	pool->progressed = false;
	pthread_mutex_unlock(&pool->lock);
	if (wake)
		pthread_cond_signal(&pool->changed);
}

bool pool_take(struct pool *pool, struct task *task, bool *running)
{
	bool done;

	pthread_mutex_lock(&pool->lock);
	*running = task->state == TASK_RUNNING;
	if ((done = task->state == TASK_DONE))
		task->state = TASK_IDLE;
	pthread_mutex_unlock(&pool->lock);
	return done;
}

void pool_abandon(struct pool *pool, struct task *task)
{
	bool running;

	pthread_mutex_lock(&pool->lock);
	if (task->state == TASK_QUEUED)
		unlink_task(pool, task);
	running = task->abandoned = task->state == TASK_RUNNING;
	pthread_mutex_unlock(&pool->lock);
	if (!running)
		task->destroy(task);
}
