#include "agent/token.h"

#include <limits.h>
#include <stdlib.h>

#include "agent/file_worker.h"
#include "base/array.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

enum { MAX_TOKEN_BYTES = 4096 };

struct reading {
	char token[MAX_TOKEN_BYTES + 1]; /* empty if there is an error */
	struct error error;
};

/* The worker's job. */
struct token_file {
	char path[PATH_MAX];
	struct reading reading;
};

struct waiter {
	struct http_request *request;
	token_verified *verified;
	void *arg;
};

struct token {
	struct file_worker *worker;
	struct token_file *file;
	struct reading last;
	struct waiter *waiters; /* oldest first; each holds one of the server's connections */
	size_t count;
	size_t covered; /* how many of them arrived before the current read began */
};

static int read_token(const char *path, struct reading *reading)
{
	struct buf text = {0};
	const char *line = NULL;

	if (file_read(path, MAX_TOKEN_BYTES, &text, &reading->error) < 0)
		error_prefix(&reading->error, "token_file");
	else if (!(line = buf_only_line(&text)))
		error_set(&reading->error, "token_file: expected one line with a token in %s",
			  path);
	TEXT_SET(reading->token, line ? line : "");
	buf_free(&text);
	return reading->token[0] ? 0 : -1;
}

int token_check_file(const char *path, struct error *err)
{
	struct reading reading;

	return read_token(path, &reading) < 0 ? error_set(err, "%s", reading.error.text) : 0;
}

static void answer(const struct token *token, struct waiter waiter)
{
	if (!token->last.token[0]) {
		log_warning("%s", token->last.error.text);
		waiter.verified(waiter.request, 403, "the agent cannot read its token; see its log",
				waiter.arg);
	} else if (!http_bearer_is(waiter.request, token->last.token)) {
		waiter.verified(waiter.request, 401, "the bearer token is wrong", waiter.arg);
	} else {
		waiter.verified(waiter.request, 0, "", waiter.arg);
	}
}

static void answer_covered(struct token *token)
{
	for (; token->covered; token->covered--) {
		struct waiter waiter = token->waiters[0];

		ARRAY_REMOVE(token->waiters, token->count, 0);
		answer(token, waiter);
	}
}

static void read_file(void *job)
{
	struct token_file *file = job;

	read_token(file->path, &file->reading);
}

static void start_read(struct token *token);

static void on_read(void *arg)
{
	struct token *token = arg;

	token->last = token->file->reading;
	answer_covered(token);
	start_read(token);
}

static void start_read(struct token *token)
{
	if (!token->count || token->covered || file_worker_is_busy(token->worker))
		return;
	token->covered = token->count;
	file_worker_start(token->worker, read_file, on_read, FILE_READ_DEADLINE);
}

static void on_overdue(void *arg)
{
	struct token *token = arg;

	token->covered = token->count;
	answer_covered(token);
}

void token_verify(struct token *token, struct http_request *request, token_verified *verified,
		  void *arg)
{
	struct waiter waiter = {request, verified, arg}, *place;

	if (file_worker_is_overdue(token->worker)) {
		answer(token, waiter);
	} else if ((place = ARRAY_PUSH(token->waiters, token->count))) {
		*place = waiter;
		start_read(token);
	} else {
		verified(request, 500, "out of memory", arg);
	}
}

static int set_up(struct token *token, struct event_base *loop, const char *path, struct error *err)
{
	struct file_worker_options options = {
		.files = "the token file",
		.effect = "the last token that was read stays valid",
		.job = token->file = calloc(1, sizeof *token->file),
		.free_job = free,
		.overdue = on_overdue,
		.owner = token,
	};

	if (!(token->worker = file_worker_create(loop, &options, err)))
		return -1;
	TEXT_SET(token->file->path, path);
	return read_token(path, &token->last) < 0 ? error_set(err, "%s", token->last.error.text)
						  : 0;
}

struct token *token_create(struct event_base *loop, const char *path, struct error *err)
{
	struct token *token = calloc(1, sizeof *token);

	if ((token ? set_up(token, loop, path, err) : error_no_memory(err)) == 0)
		return token;
	token_destroy(token);
	return NULL;
}

void token_destroy(struct token *token)
{
	if (!token)
		return;
	file_worker_destroy(token->worker);
	free(token->waiters);
	free(token);
}

int token_status(const struct token *token, json_t *status)
{
	return file_worker_status(token->worker, status);
}
