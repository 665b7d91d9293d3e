#include "base/clock.h"

#include <ctype.h>

#include "base/text.h"

int64_t clock_us(clockid_t id)
{
	struct timespec now;

	clock_gettime(id, &now);
	return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t clock_mono(void)
{
	return clock_us(CLOCK_MONOTONIC) / 1000;
}

int64_t clock_wall(void)
{
	return clock_us(CLOCK_REALTIME) / 1000;
}

int64_t clock_left(int64_t deadline)
{
	int64_t left = deadline - clock_mono();

	return left > 0 ? left : 0;
}

struct instant clock_now(void)
{
	return (struct instant){.mono = clock_mono(), .wall = clock_wall()};
}

struct timeval clock_timeval(int64_t ms)
{
	return (struct timeval){.tv_sec = ms / SECOND, .tv_usec = ms % SECOND * 1000};
}

struct time_text clock_format(int64_t wall)
{
	int64_t since_epoch = wall > 0 ? wall : 0;
	time_t seconds = since_epoch / SECOND;
	struct time_text out;
	struct tm tm = {0};

	gmtime_r(&seconds, &tm);
	TEXT_FORMAT(out.text, "%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", tm.tm_year + 1900,
		    tm.tm_mon + 1, tm.tm_mday, tm.tm_hour, tm.tm_min, tm.tm_sec,
		    (int)(since_epoch % SECOND));
	return out;
}

int clock_parse(const char *text, int64_t *wall)
{
	struct tm tm = {0}, zone = {0};
	const char *at = strptime(text, "%Y-%m-%dT%H:%M:%S", &tm);
	int64_t fraction = 0;

	if (at && *at == '.') {
		at++;
		for (int64_t weight = 100; isdigit((unsigned char)*at); weight /= 10)
			fraction += (*at++ - '0') * weight;
	}
	at = at ? strptime(at, "%z", &zone) : NULL;
	if (!at || *at)
		return -1;
	*wall = (timegm(&tm) - zone.tm_gmtoff) * SECOND + fraction;
	return 0;
}
