/* The limits on traces, and the rules for ends that a real kernel cannot be made to hide. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ripstop_segment.h"
#include "tests/unit/unit.h"
#include "trace/evidence.h"

#define PER_USER (TRACE_BYTES_PER_USER / TRACE_SMALLEST)
#define UNKNOWN_STATUS (-1)

struct rig {
	char folder[32];
	struct trace_store store;
	uint64_t sessions;
	int64_t now;
};

static int set_up(void **state)
{
	static struct rig rig;

	rig = (struct rig){"/tmp/rs-unit-XXXXXX", .now = 20000 * DAY};
	*state = &rig;
	rig.store.folder = mkdtemp(rig.folder) ? open(rig.folder, O_RDONLY | O_CLOEXEC) : -1;
	return rig.store.folder < 0;
}

static int tear_down(void **state)
{
	struct rig *rig = *state;

	while (rig->sessions)
		trace_files_remove(rig->store.folder, rig->sessions--);
	trace_store_free(&rig->store);
	close(rig->store.folder);
	return rmdir(rig->folder);
}

/* Returns its session, or 0 if it is refused. */
static uint64_t start(struct rig *rig, uid_t uid, const char *job, int rank)
{
	const struct trace_owner owner = {++rig->sessions, uid, 1, job, ""};
	const struct segment_header header = {SEGMENT_MAGIC, rank};
	int fd = trace_store_open(&rig->store, &owner, ++rig->now);

	if (fd < 0)
		return 0;
	assert_int_equal(pwrite(fd, &header, sizeof header, 0), sizeof header);
	close(fd);
	return owner.session;
}

static void end(struct rig *rig, uint64_t session, int status, bool unseen)
{
	assert_int_equal(trace_store_end(&rig->store, session, &(struct trace_watch){"ended"},
					 &(struct trace_end){++rig->now, status, unseen}),
			 0);
}

static void run_ranks(struct rig *rig, uid_t uid, const char *job, int64_t count)
{
	while (count--)
		end(rig, start(rig, uid, job, 0), 0, false);
}

static size_t kept(const struct rig *rig, const char *job)
{
	struct trace_list list;

	assert_int_equal(trace_store_list(&rig->store, job, &list), 0);
	free(list.items);
	return list.count;
}

static void one_user_may_have_only_so_many_ranks_at_once(void **state)
{
	struct rig *rig = *state;

	for (int i = 0; i < TRACE_RUNNING_PER_USER; i++)
		assert_true(start(rig, 1, "many", i));
	assert_false(start(rig, 1, "many", 0));
	assert_int_equal(errno, EDQUOT);
	assert_true(start(rig, 2, "other", 0));
	end(rig, 1, 0, false);
	assert_true(start(rig, 1, "many", 0));
}

static void room_is_taken_from_whoever_holds_most_and_by_whole_attempts(void **state)
{
	struct rig *rig = *state;
	uint64_t first, second;

	run_ranks(rig, 1, "small", 2);
	first = start(rig, 2, "old", 0);
	second = start(rig, 2, "old", 1);
	end(rig, first, 0, false);
	end(rig, second, 0, false);
	run_ranks(rig, 2, "flood", PER_USER - 2);
	assert_int_equal(kept(rig, "old"), 2);
	run_ranks(rig, 2, "flood", 1);
	assert_int_equal(kept(rig, "old"), 0);
	run_ranks(rig, 3, "flood", PER_USER + 9);
	assert_int_equal(kept(rig, "flood"), TRACE_BYTES / TRACE_SMALLEST - 2);
	assert_int_equal(kept(rig, "small"), 2);
}

static void only_ended_ranks_expire(void **state)
{
	struct rig *rig = *state;

	start(rig, 1, "long", 0);
	run_ranks(rig, 1, "short", 1);
	trace_store_expire(&rig->store, rig->now + TRACE_KEPT_FOR);
	assert_int_equal(kept(rig, "short"), 1);
	trace_store_expire(&rig->store, rig->now + TRACE_KEPT_FOR + 1);
	assert_int_equal(kept(rig, "short"), 0);
	assert_int_equal(kept(rig, "long"), 1);
}

/* Ends two ranks in turn. Returns a bit for each that the evidence says its launcher ended. */
static int by_launcher(struct rig *rig, int first, int second, bool unseen)
{
	uint64_t sessions[] = {start(rig, 1, "job", 0), start(rig, 1, "job", 1)};
	struct trace_list list;
	struct buf text = {0};
	int flags[2];
	json_t *json;

	end(rig, sessions[0], first, unseen);
	end(rig, sessions[1], second, unseen);
	assert_int_equal(trace_store_list(&rig->store, "job", &list), 0);
	buf_puts(&text, "{\"version\":1");
	assert_true(trace_write_evidence(&list, (struct trace_reader){0}, &text));
	buf_putc(&text, '}');
	json = json_parse(text.data, text.len, NULL);
	assert_int_equal(json_unpack(json, "{s:[{s:[{s:{s:b}}, {s:{s:b}}]}]}", "attempts", "ranks",
				     "end", "by_launcher", &flags[0], "end", "by_launcher",
				     &flags[1]),
			 0);
	json_decref(json);
	buf_free(&text);
	free(list.items);
	trace_store_expire(&rig->store, INT64_MAX);
	return flags[0] | flags[1] << 1;
}

static void a_launcher_ends_ranks_by_request_or_after_a_failure(void **state)
{
	enum { NEITHER, EARLIER, LATER, BOTH };
	struct rig *rig = *state;

	assert_int_equal(by_launcher(rig, SIGKILL, SIGKILL, false), LATER);
	assert_int_equal(by_launcher(rig, UNKNOWN_STATUS, UNKNOWN_STATUS, false), LATER);
	assert_int_equal(by_launcher(rig, UNKNOWN_STATUS, UNKNOWN_STATUS, true), NEITHER);
	assert_int_equal(by_launcher(rig, 0, SIGKILL, false), NEITHER);
	assert_int_equal(by_launcher(rig, W_EXITCODE(1, 0), SIGABRT, false), NEITHER);
	assert_int_equal(by_launcher(rig, SIGINT, W_EXITCODE(1, 0), false), EARLIER);
	assert_int_equal(by_launcher(rig, W_EXITCODE(128 + SIGTERM, 0), SIGKILL, false), BOTH);
	assert_int_equal(by_launcher(rig, SIGQUIT, SIGQUIT, false), BOTH);
	assert_int_equal(by_launcher(rig, SIGUSR1, SIGUSR2, false), BOTH);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(one_user_may_have_only_so_many_ranks_at_once),
		TEST(room_is_taken_from_whoever_holds_most_and_by_whole_attempts),
		TEST(only_ended_ranks_expire),
		TEST(a_launcher_ends_ranks_by_request_or_after_a_failure),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
