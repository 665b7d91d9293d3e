#include "base/log.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

/* Like standard error itself, this belongs to the process. */
static struct {
	atomic_bool never_block;
	pthread_mutex_t lock; /* so that no thread fills the room that another has just found */
	size_t dropped;
} output = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool write_if_room(const char *line, size_t len)
{
	return poll(&(struct pollfd){STDERR_FILENO, POLLOUT}, 1, 0) > 0 &&
	       file_write_all(STDERR_FILENO, line, len) == 0;
}

static void write_or_drop(const char *line, size_t len)
{
	char note[200];

	pthread_mutex_lock(&output.lock);
	if (output.dropped) {
		TEXT_FORMAT(
			note,
			"%.64s: warning: %zu lines were dropped, since the log did not take them\n",
			program_invocation_short_name, output.dropped);
		if (write_if_room(note, strlen(note)))
			output.dropped = 0;
	}
	if (output.dropped || !write_if_room(line, len))
		output.dropped++;
	pthread_mutex_unlock(&output.lock);
}

void log_never_block(void)
{
	output.never_block = true;
}

static void log_line(const char *level, const char *format, va_list args)
{
	int saved = errno;
	char line[2048];
	size_t len;

	TEXT_FORMAT(line, "%.64s: %s", program_invocation_short_name, level);
	len = strlen(line);
	vsnprintf(line + len, sizeof line - len, format, args);
	text_clean(line);
	len = strlen(line);
	line[len] = '\n';
	/* One write, so that the lines of threads do not mix. */
	if (output.never_block)
		write_or_drop(line, len + 1);
	else
		file_write_all(STDERR_FILENO, line, len + 1);
	errno = saved;
}

void log_info(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	log_line("", format, args);
	va_end(args);
}

void log_warning(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	log_line("warning: ", format, args);
	va_end(args);
}

void log_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	log_line("error: ", format, args);
	va_end(args);
}

bool log_is_due(int64_t *last)
{
	int64_t now = clock_mono();

	if (*last && now - *last < MINUTE)
		return false;
	*last = now;
	return true;
}
