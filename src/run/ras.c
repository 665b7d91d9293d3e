#include "run/ras.h"

#include <netdb.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

#define REQUEST "CLIENT PROTOCOL 2\nTIMEOUT 2\nSET FORMAT json\nSTATUS\n"
#define ASK_LIMIT 7750 /* RAS waits about 5 s for a rank that is stopped */
#define PAUSE 500      /* the ranks of a running job differ for moments */
#define LARGEST_REPLY (16 << 20)
#define MOST_LINES 4

static bool await(int fd, short events, int64_t deadline)
{
	int64_t left = deadline - clock_mono();

	return left > 0 && poll(&(struct pollfd){fd, events}, 1, (int)left) == 1;
}

static int send_request(const char *host, const char *port, int64_t deadline)
{
	const struct addrinfo hints = {AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
	struct addrinfo *address;
	int fd;

	if (getaddrinfo(host, port, &hints, &address) != 0)
		return -1;
	fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd >= 0) {
		(void)!connect(fd, address->ai_addr, address->ai_addrlen); /* send tells */
		if (!await(fd, POLLOUT, deadline) ||
		    send(fd, REQUEST, strlen(REQUEST), MSG_NOSIGNAL) < 0) {
			close(fd);
			fd = -1;
		}
	}
	freeaddrinfo(address);
	return fd;
}

/* Only the port of NCCL_RAS_ADDR is used, so that no other host is ever asked. */
static json_t *ask(const json_t *attempt)
{
	const char *chosen = getenv("NCCL_RAS_ADDR"), *colon = chosen ? strrchr(chosen, ':') : NULL;
	const char *port = colon ? colon + 1 : "28028";
	int64_t deadline = clock_mono() + ASK_LIMIT;
	int fd = send_request("127.0.0.1", port, deadline);
	struct buf reply = {0};
	char piece[16384];
	json_t *lines;
	ssize_t len;

	if (fd < 0 && (fd = send_request("::1", port, deadline)) < 0)
		return NULL;
	while (reply.len < LARGEST_REPLY && await(fd, POLLIN, deadline) &&
	       (len = read(fd, piece, sizeof piece)) > 0)
		buf_add(&reply, piece, (size_t)len);
	close(fd);
	lines = reply.failed ? NULL : ras_read_reply(buf_text(&reply), reply.len, attempt);
	buf_free(&reply);
	return lines;
}

static bool has_line(const json_t *lines, const json_t *line)
{
	for (size_t i = 0; i < json_array_size(lines); i++)
		if (json_equal(json_array_get(lines, i), line))
			return true;
	return false;
}

void ras_describe(const json_t *attempt, struct buf *out)
{
	json_t *first = ras_is_in_use(attempt) ? ask(attempt) : NULL, *second = NULL;

	if (json_array_size(first)) {
		poll(NULL, 0, PAUSE);
		second = ask(attempt);
	}
	for (size_t i = 0, shown = 0; i < json_array_size(second) && shown < MOST_LINES; i++) {
		if (!has_line(first, json_array_get(second, i)))
			continue;
		buf_puts(out, shown++ ? "\n  " : "NCCL's RAS, which sees every node, adds:\n  ");
		buf_clean(out, json_string_value(json_array_get(second, i)));
	}
	json_decref(first);
	json_decref(second);
}
