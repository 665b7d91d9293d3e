/*
 * A source that reads in helper processes, linked into copies of `ripstop` and `ripstopd` in place
 * of `report_reader`. Each line of the tree's file `calls` is "KEY<tab>ACTION", after a first
 * line with the timeout. Each answer is appended to $ANSWERS as a line of JSON.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "reader/helper.h"
#include "reader/tree.h"

static const char *const ends[] = {"incomplete", "done",   "failed",  "timed-out", "stuck",
				   "crashed",	 "exited", "invalid", "not-run"};

static void send_text(const struct helper *helper, const char *text)
{
	answer_send_part(helper->fd, text, strlen(text));
}

static void send_descriptors(const struct helper *helper)
{
	for (int fd = 0; fd < 1024; fd++) {
		char link[32], target[256] = "";

		TEXT_FORMAT(link, "/proc/self/fd/%d", fd);
		if (readlink(link, target, sizeof target - 1) > 0)
			send_text(helper, target);
	}
}

/* Ends only if the helper for the key `other` runs at the same time. */
static void meet(const struct helper *helper, const char *other)
{
	char path[512];

	TEXT_FORMAT(path, "%s/%s", helper->root, helper->key);
	close(creat(path, 0600));
	TEXT_FORMAT(path, "%s/%s", helper->root, other);
	while (access(path, F_OK) < 0)
		usleep(1000);
}

static int run_helper(const struct helper *helper, struct error *err)
{
	const char *action = helper->argument;
	static char block[4096];

	send_text(helper, helper->key);
	puts("a library may print");
	fflush(stdout);
	setrlimit(RLIMIT_CORE, &(struct rlimit){0});
	if (text_equal(action, "fail"))
		return error_set(err, "no driver");
	if (text_equal(action, "crash"))
		abort();
	if (text_equal(action, "descriptors"))
		send_descriptors(helper);
	if (text_starts(action, "meet "))
		meet(helper, action + strlen("meet "));
	if (text_equal(action, "open") && open(helper->key, O_RDONLY) < 0) /* the exit closes it */
		return error_errno(err, "cannot open %s", helper->key);
	if (text_equal(action, "statvfs"))
		return statvfs(helper->key, &(struct statvfs){0});
	if (text_equal(action, "garbage"))
		dprintf(helper->fd, "part -1\n");
	if (text_equal(action, "truncate")) {
		dprintf(helper->fd, "part 10\nshort");
		_exit(7);
	}
	while (text_equal(action, "flood"))
		answer_send_part(helper->fd, block, sizeof block);
	while (text_equal(action, "hang"))
		pause();
	return 0;
}

static void log_answer(const struct helper_call *call)
{
	const char *path = getenv("ANSWERS");
	int fd = path ? open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600) : -1;
	json_t *parts = json_array(), *line;
	struct buf text = {0};

	for (size_t i = 0; i < call->answer.count; i++)
		json_array_append_new(parts, json_string(call->answer.parts[i].data));
	line = json_pack("{s:s, s:s, s:s, s:o}", "key", call->key, "end", ends[call->answer.end],
			 "why", call->answer.why.text, "parts", parts);
	buf_json(&text, line);
	buf_putc(&text, '\n');
	file_write_all(fd, text.data, text.len);
	file_close(fd);
	buf_free(&text);
	json_decref(line);
}

static int read_calls(void *values, struct reader *reader, struct error *err)
{
	struct helper_batch batch = {"report", .on_any_tree = !getenv("ONLY_LIVE")};
	struct helper_call *call;
	struct buf text = {0};
	char *rest;

	if (reader_file(reader, "calls", 1 << 20, &text, err) < 0)
		return -1;
	batch.timeout = strtoll(text.data, &rest, 10);
	for (rest++; *rest && (call = ARRAY_PUSH(batch.calls, batch.count));) {
		call->key = strsep(&rest, "\t");
		call->argument = strsep(&rest, "\n");
	}
	reader_run_helpers(reader, &batch);
	for (size_t i = 0; i < batch.count; i++) {
		log_answer(&batch.calls[i]);
		answer_free(&batch.calls[i].answer);
	}
	free(batch.calls);
	buf_free(&text);
	return 0;
}

/* The linker finds this first, and so leaves out source/report/read.c, which has nothing else. */
const struct source_reader report_reader = {
	.sweeps = SWEEP_CONFIG,
	.size = 1,
	.read = read_calls,
	.helper = run_helper,
};
