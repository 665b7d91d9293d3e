#include "run/pulse.h"

#include <sys/param.h>

#include "lib/session.h"

static void pass_on(const struct pulse *pulse)
{
	int64_t allow = MAX(pulse->last.allow, pulse->window);

	session_progress(pulse->watch, pulse->last.step, (uint32_t)MIN(allow, UINT32_MAX));
}

static void store(struct pulse *pulse, int64_t now, int64_t allow)
{
	pulse->last.beat = now;
	pulse->last.allow = allow;
	pulse->last.count++;
	pass_on(pulse);
}

void pulse_beat(struct pulse *pulse, uint64_t step, int64_t allow)
{
	pthread_mutex_lock(&pulse->lock);
	if (step != RIPSTOP_NO_STEP)
		pulse->last.step = step;
	store(pulse, clock_mono(), allow);
	pthread_mutex_unlock(&pulse->lock);
}

void pulse_activity(struct pulse *pulse)
{
	int64_t now;

	pthread_mutex_lock(&pulse->lock);
	now = clock_mono();
	store(pulse, now, MAX(pulse->last.beat + pulse->last.allow - now, 0));
	pthread_mutex_unlock(&pulse->lock);
}

void pulse_connect(struct pulse *pulse, struct ripstop_watch *watch)
{
	pthread_mutex_lock(&pulse->lock);
	pulse->watch = watch;
	pass_on(pulse);
	pthread_mutex_unlock(&pulse->lock);
}

struct pulse_reading pulse_read(struct pulse *pulse)
{
	struct pulse_reading reading;

	pthread_mutex_lock(&pulse->lock);
	reading = pulse->last;
	pthread_mutex_unlock(&pulse->lock);
	return reading;
}
