#include "agent/notify.h"

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "agent/timer.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

struct notify {
	int fd; /* -1 without systemd */
	struct sockaddr_un address;
	socklen_t address_len;
	struct event *watchdog;
	int64_t ping_interval;
};

static int64_t number_from_env(const char *variable, int64_t fallback)
{
	const char *text = getenv(variable);
	int64_t number;

	return text && units_integer(text, 1, INT64_MAX, &number, NULL) == 0 ? number : fallback;
}

static void on_watchdog(int fd, short what, void *arg)
{
	struct notify *notify = arg;

	notify_send(notify, "WATCHDOG=1");
	timer_start(notify->watchdog, notify->ping_interval);
}

static int open_socket(struct notify *notify, const char *path, struct error *err)
{
	notify->address.sun_family = AF_UNIX;
	if ((path[0] != '/' && path[0] != '@') || !TEXT_SET(notify->address.sun_path, path))
		return error_set(err, "NOTIFY_SOCKET: expected a socket's path, saw '%s'", path);
	if (path[0] == '@')
		notify->address.sun_path[0] = '\0';
	notify->address_len = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path));
	notify->fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	return notify->fd < 0 ? error_errno(err, "cannot make a socket for systemd") : 0;
}

static int set_up(struct notify *notify, struct event_base *loop, struct error *err)
{
	const char *path = getenv("NOTIFY_SOCKET");
	int64_t microseconds = number_from_env("WATCHDOG_USEC", 0);

	notify->fd = -1;
	if (!path || !path[0])
		return 0;
	if (open_socket(notify, path, err) < 0)
		return -1;
	if (!microseconds || number_from_env("WATCHDOG_PID", getpid()) != getpid())
		return 0;
	notify->ping_interval = microseconds / 3000 + 1;
	if (timer_new(&notify->watchdog, loop, on_watchdog, notify, err) < 0)
		return -1;
	timer_start(notify->watchdog, notify->ping_interval);
	return 0;
}

struct notify *notify_create(struct event_base *loop, struct error *err)
{
	struct notify *notify = calloc(1, sizeof *notify);

	if ((notify ? set_up(notify, loop, err) : error_no_memory(err)) < 0) {
		notify_destroy(notify);
		return NULL;
	}
	unsetenv("NOTIFY_SOCKET");
	unsetenv("WATCHDOG_USEC");
	unsetenv("WATCHDOG_PID");
	return notify;
}

void notify_destroy(struct notify *notify)
{
	if (!notify)
		return;
	timer_free(notify->watchdog);
	file_close(notify->fd);
	free(notify);
}

void notify_send(struct notify *notify, const char *format, ...)
{
	char message[256];
	va_list args;

	if (notify->fd < 0)
		return;
	va_start(args, format);
	vsnprintf(message, sizeof message, format, args);
	va_end(args);
	sendto(notify->fd, message, strlen(message), MSG_NOSIGNAL,
	       (struct sockaddr *)&notify->address, notify->address_len);
}
