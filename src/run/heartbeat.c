#include "run/heartbeat.h"

#include <sys/param.h>

#include "lib/watch.h"

static void pass_on(const struct heartbeat *heartbeat)
{
	int64_t allow = MAX(heartbeat->last.allow, heartbeat->window);

	session_progress(heartbeat->watch, heartbeat->last.step, (uint32_t)MIN(allow, UINT32_MAX));
}

static void store(struct heartbeat *heartbeat, int64_t now, int64_t allow)
{
	heartbeat->last.beat = now;
	heartbeat->last.allow = allow;
	heartbeat->last.count++;
	pass_on(heartbeat);
}

void heartbeat_beat(struct heartbeat *heartbeat, uint64_t step, int64_t allow)
{
	pthread_mutex_lock(&heartbeat->lock);
	if (step != RIPSTOP_NO_STEP)
		heartbeat->last.step = step;
	store(heartbeat, clock_mono(), allow);
	pthread_mutex_unlock(&heartbeat->lock);
}

void heartbeat_activity(struct heartbeat *heartbeat)
{
	int64_t now;

	pthread_mutex_lock(&heartbeat->lock);
	now = clock_mono();
	store(heartbeat, now, MAX(heartbeat->last.beat + heartbeat->last.allow - now, 0));
	pthread_mutex_unlock(&heartbeat->lock);
}

void heartbeat_connect(struct heartbeat *heartbeat, struct ripstop_watch *watch)
{
	pthread_mutex_lock(&heartbeat->lock);
	heartbeat->watch = watch;
	pass_on(heartbeat);
	pthread_mutex_unlock(&heartbeat->lock);
}

struct heartbeat_reading heartbeat_read(struct heartbeat *heartbeat)
{
	struct heartbeat_reading reading;

	pthread_mutex_lock(&heartbeat->lock);
	reading = heartbeat->last;
	pthread_mutex_unlock(&heartbeat->lock);
	return reading;
}
