#include "agent/checks/runner.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "agent/config.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"

/* The service enforces the program's timeout. We wait this much longer for systemd to start it. */
#define START_TIME MINUTE
enum { CANCEL_CHECK_MS = 50, SEND_SECONDS = 5 };

static const char *socket_path(void)
{
	const char *path = getenv(RUNNER_VARIABLE);

	return path ? path : "";
}

void runner_choose(const struct yaml *config)
{
	bool has_programs =
		yaml_get(config, "checks") || yaml_get(yaml_get(config, "enforce"), "return_check");

	if (!has_programs || !text_equal(socket_path(), RUNNER_SOCKET) ||
	    (geteuid() == 0 && text_equal(config->file, CONFIG_DEFAULT_FILE)))
		return;
	log_warning("check programs run inside the agent's sandbox, since ripstopd-checks serves "
		    "only an agent that runs as root with " CONFIG_DEFAULT_FILE);
	unsetenv(RUNNER_VARIABLE);
}

static int connect_to(const char *path, struct error *err)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	struct timeval timeout = {.tv_sec = SEND_SECONDS};
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	TEXT_SET(address.sun_path, path);
	if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) == 0 &&
	    connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
		return fd;
	file_close(fd);
	return error_errno(err, "cannot connect to %s", path);
}

static int send_request(int fd, const struct spawn *spawn, struct error *err)
{
	json_t *command = json_array(), *request;
	struct buf line = {0};
	int rc = 0;

	for (const char *const *word = spawn->argv; *word; word++)
		rc |= json_array_append_new(command, json_string(*word));
	request = json_pack("{s:i, s:o, s:I, s:I}", "version", RUNNER_VERSION, "command", command,
			    "timeout", (json_int_t)spawn->timeout, "output_limit",
			    (json_int_t)spawn->output_limit);
	buf_json(&line, request);
	buf_putc(&line, '\n');
	if (rc < 0 || line.failed)
		rc = error_no_memory(err);
	else if (file_write_all(fd, line.data, line.len) < 0)
		rc = error_errno(err, "cannot send the command");
	json_decref(request);
	buf_free(&line);
	return rc;
}

static int receive_reply(int fd, const struct spawn *spawn, struct buf *reply, struct error *err)
{
	int64_t limit = spawn->timeout + START_TIME, deadline = clock_mono() + limit;
	char chunk[4096];

	while (!spawn->cancel || !atomic_load(spawn->cancel)) {
		ssize_t len;

		if (clock_mono() >= deadline)
			return error_set(err, "no reply within %s",
					 units_format_duration(limit).text);
		if (poll(&(struct pollfd){fd, POLLIN}, 1, CANCEL_CHECK_MS) <= 0)
			continue;
		if ((len = read(fd, chunk, sizeof chunk)) <= 0)
			return reply->len ? 0 : error_set(err, "the service ended without a reply");
		buf_add(reply, chunk, (size_t)len);
		if (reply->failed)
			return error_no_memory(err);
		if (reply->len > RUNNER_MESSAGE_LIMIT)
			return error_set(err, "the reply is over %zu bytes", RUNNER_MESSAGE_LIMIT);
	}
	return error_set(err, "the agent is stopping");
}

static json_t *ask(const struct spawn *spawn, struct error *err)
{
	int fd = connect_to(socket_path(), err);
	struct buf text = {0};
	json_t *reply = NULL;

	if (fd >= 0 && send_request(fd, spawn, err) == 0 &&
	    receive_reply(fd, spawn, &text, err) == 0)
		reply = json_parse(text.data, text.len, err);
	file_close(fd);
	buf_free(&text);
	return reply;
}

int runner_run(struct spawn *spawn, struct error *err)
{
	json_t *reply;
	int status;

	if (!socket_path()[0])
		return spawn_run(spawn, err);
	if (!(reply = ask(spawn, err)))
		return error_prefix(err,
				    "cannot run %s through ripstopd-checks.socket; see its "
				    "`systemctl status`",
				    spawn->argv[0]);
	status = (int)json_get_int(reply, "status", -1);
	buf_puts(&spawn->output, json_get_text(reply, "output"));
	TEXT_SET(spawn->errors, json_get_text(reply, "errors"));
	if (status < 0)
		error_set(err, "%s", json_get_text(reply, "failure"));
	json_decref(reply);
	return status;
}

int runner_check(struct spawn *spawn, struct error *err)
{
	return spawn_expect_zero(spawn, runner_run(spawn, err), err);
}
