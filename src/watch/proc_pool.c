/*
 * A query moves through three lists: `queued`, `running` and `answered`. A query that is cancelled
 * while it runs loses its owner, and its worker frees it.
 *
 * A worker that takes a query first makes sure that another will take the next one. So no timer is
 * needed to notice that a worker hangs.
 */
#include "watch/proc_pool.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/file.h"

#define MAX_WORKERS 32
#define MAX_WORKERS_PER_USER 8
#define MAX_IDLE_WORKERS 2

TAILQ_HEAD(queries, proc_query);

struct proc_query {
	TAILQ_ENTRY(proc_query) link;
	struct queries *list;
	void *owner;
	struct proc_question question;
	struct proc_answer answer;
};

struct proc_pool {
	pthread_mutex_t lock;
	pthread_cond_t work;
	struct queries queued, running, answered;
	size_t workers, busy;
	bool destroyed;
	int fd;
};

static void identify(const struct proc_question *question, struct proc_answer *answer)
{
	struct proc_stat stat = {0};
	pid_t pid = question->pid;

	answer->started = proc_stat("", pid, &stat) == 0 ? stat.started : -1;
	answer->subject = question->subject ? proc_child("", pid, question->subject) : pid;
	/* The first release of ripstop run was its command's parent. Today's watcher is not. */
	if (!answer->subject) {
		answer->subject = proc_peer("", pid, question->subject);
		answer->is_peer = answer->subject != 0;
	}
}

/* A process whose main thread has exited shows as a zombie while its other threads run. */
static bool pid_is_current(pid_t pid, int64_t started)
{
	struct proc_stat stat = {0};

	return proc_stat("", pid, &stat) == 0 && stat.started == started &&
	       (stat.state != 'Z' || stat.threads > 1);
}

static void run_query(const struct proc_question *question, struct proc_answer *answer)
{
	int64_t before = clock_us(CLOCK_THREAD_CPUTIME_ID);

	if (question->kind == PROC_IDENTIFY)
		identify(question, answer);
	else
		answer->activity = proc_activity("", question->subject);
	if (question->kind == PROC_VERIFY)
		answer->pid_is_stale = !pid_is_current(question->pid, question->started);
	answer->cpu_us = clock_us(CLOCK_THREAD_CPUTIME_ID) - before;
}

/* With NULL for `list`, it frees the query. */
static void move(struct proc_query *query, struct queries *list)
{
	if (query->list)
		TAILQ_REMOVE(query->list, query, link);
	query->list = list;
	if (list)
		TAILQ_INSERT_TAIL(list, query, link);
	else
		free(query);
}

static bool may_start(const struct proc_pool *pool, const struct proc_question *question)
{
	size_t of_user = 0;

	for (struct proc_query *q = TAILQ_FIRST(&pool->running); q; q = TAILQ_NEXT(q, link)) {
		if (q->question.pid == question->pid)
			return false;
		of_user += q->question.uid == question->uid;
	}
	return of_user < MAX_WORKERS_PER_USER;
}

static struct proc_query *next_query(const struct proc_pool *pool)
{
	struct proc_query *query = TAILQ_FIRST(&pool->queued);

	while (query && !may_start(pool, &query->question))
		query = TAILQ_NEXT(query, link);
	return query;
}

static void *work(void *arg);

static void wake_worker(struct proc_pool *pool)
{
	pthread_t thread;

	if (pool->workers > pool->busy) {
		pthread_cond_signal(&pool->work);
	} else if (pool->workers < MAX_WORKERS && pthread_create(&thread, NULL, work, pool) == 0) {
		pthread_setname_np(thread, "watch-proc");
		pthread_detach(thread);
		pool->workers++;
	}
}

/* Called with the lock held, and releases it during the reads. */
static void serve(struct proc_pool *pool, struct proc_query *query)
{
	move(query, &pool->running);
	pool->busy++;
	if (next_query(pool))
		wake_worker(pool);
	pthread_mutex_unlock(&pool->lock);
	run_query(&query->question, &query->answer);
	pthread_mutex_lock(&pool->lock);
	pool->busy--;
	if (query->owner && TAILQ_EMPTY(&pool->answered))
		eventfd_write(pool->fd, 1);
	move(query, query->owner ? &pool->answered : NULL);
}

static void unlock_and_free_if_unused(struct proc_pool *pool)
{
	bool unused = pool->destroyed && !pool->workers;

	pthread_mutex_unlock(&pool->lock);
	if (unused)
		free(pool);
}

static void *work(void *arg)
{
	struct proc_pool *pool = arg;

	pthread_mutex_lock(&pool->lock);
	while (!pool->destroyed) {
		struct proc_query *query = next_query(pool);

		if (query)
			serve(pool, query);
		else if (pool->workers - pool->busy > MAX_IDLE_WORKERS)
			break;
		else
			pthread_cond_wait(&pool->work, &pool->lock);
	}
	pool->workers--;
	unlock_and_free_if_unused(pool);
	return NULL;
}

struct proc_pool *proc_pool_create(void)
{
	struct proc_pool *pool = malloc(sizeof *pool);

	if (!pool)
		return NULL;
	*pool = (struct proc_pool){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.work = PTHREAD_COND_INITIALIZER,
		.queued = TAILQ_HEAD_INITIALIZER(pool->queued),
		.running = TAILQ_HEAD_INITIALIZER(pool->running),
		.answered = TAILQ_HEAD_INITIALIZER(pool->answered),
		.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
	};
	if (pool->fd >= 0)
		return pool;
	free(pool);
	return NULL;
}

void proc_pool_destroy(struct proc_pool *pool)
{
	if (!pool)
		return;
	pthread_mutex_lock(&pool->lock);
	pool->destroyed = true;
	file_close(pool->fd);
	pthread_cond_broadcast(&pool->work);
	unlock_and_free_if_unused(pool);
}

struct proc_query *proc_pool_ask(struct proc_pool *pool, struct proc_question question, void *owner)
{
	struct proc_query *query = malloc(sizeof *query);

	if (!query)
		return NULL;
	*query = (struct proc_query){.owner = owner, .question = question};
	pthread_mutex_lock(&pool->lock);
	move(query, &pool->queued);
	if (may_start(pool, &question))
		wake_worker(pool);
	pthread_mutex_unlock(&pool->lock);
	return query;
}

void proc_pool_cancel(struct proc_pool *pool, struct proc_query *query)
{
	if (!query)
		return;
	pthread_mutex_lock(&pool->lock);
	if (query->list == &pool->running)
		query->owner = NULL;
	else
		move(query, NULL);
	pthread_mutex_unlock(&pool->lock);
}

int proc_pool_fd(const struct proc_pool *pool)
{
	return pool->fd;
}

void *proc_pool_take(struct proc_pool *pool, struct proc_answer *answer)
{
	struct proc_query *query;
	void *owner = NULL;
	eventfd_t ignored;

	pthread_mutex_lock(&pool->lock);
	if ((query = TAILQ_FIRST(&pool->answered))) {
		*answer = query->answer;
		owner = query->owner;
		move(query, NULL);
	} else {
		eventfd_read(pool->fd, &ignored);
	}
	pthread_mutex_unlock(&pool->lock);
	return owner;
}
