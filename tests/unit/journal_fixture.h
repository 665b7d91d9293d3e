/* A journal in a folder of its own, and short ways to fill it and to ask it. */
#ifndef RIPSTOP_TESTS_JOURNAL_FIXTURE_H
#define RIPSTOP_TESTS_JOURNAL_FIXTURE_H

#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "journal/journal.h"
#include "unit.h"

#define NOW (20000 * DAY)

struct fixture {
	char folder[64], path[128];
	struct journal_limits limits;
	struct journal *journal;
	struct error err;
};

static inline void reopen(struct fixture *f)
{
	journal_close(f->journal);
	f->journal = journal_open(f->folder, &f->limits, NOW, &f->err);
}

static inline int set_up(void **state)
{
	struct fixture *f = calloc(1, sizeof *f);

	assert_non_null(f);
	TEXT_SET(f->folder, "/tmp/journal-XXXXXX");
	assert_non_null(mkdtemp(f->folder));
	TEXT_FORMAT(f->path, "%s/" JOURNAL_FILE, f->folder);
	f->limits = (struct journal_limits){.max_age = DAY, .max_size = 8 << 20};
	reopen(f);
	*state = f;
	return f->journal ? 0 : -1;
}

static inline int remove_entry(const char *path, const struct stat *st, int type, struct FTW *at)
{
	return remove(path);
}

static inline int tear_down(void **state)
{
	struct fixture *f = *state;

	journal_close(f->journal);
	nftw(f->folder, remove_entry, 4, FTW_DEPTH);
	free(f);
	return 0;
}

static inline void add(struct fixture *f, const char *kind, int64_t wall, const char *job,
		       int width)
{
	char *message;
	json_t *event;

	assert_true(asprintf(&message, "%*s", width, "x") > 0);
	event = event_create(kind, wall, message);
	if (job)
		json_object_set_new(event, "job", json_string(job));
	assert_int_equal(journal_add(f->journal, event, &f->err), 0);
	json_decref(event);
	free(message);
}

static inline int run_commit(struct fixture *f, int64_t wall, bool expire)
{
	journal_start_commit(f->journal, wall, expire);
	assert_true(journal_finish_commit(f->journal, 10 * MINUTE));
	return journal_state(f->journal).failure ? -1 : 0;
}

/* A commit may leave an events_lost for the next. */
static inline void commit(struct fixture *f)
{
	do {
		if (run_commit(f, NOW, false) < 0)
			fail_msg("%s", journal_state(f->journal).failure);
	} while (journal_state(f->journal).changed);
}

static inline void set(struct fixture *f, const char *key, int number)
{
	json_t *value = json_integer(number);

	assert_int_equal(journal_set(f->journal, key, value, &f->err), 0);
	json_decref(value);
}

static inline int64_t get(struct fixture *f, const char *key)
{
	json_t *value = journal_get(f->journal, key);
	int64_t number = value ? json_integer_value(value) : -1;

	json_decref(value);
	return number;
}

/* Takes the list. */
static inline void assert_ids(json_t *events, const char *expected)
{
	char ids[256] = "";

	assert_non_null(events);
	for (size_t i = 0; i < json_array_size(events); i++)
		TEXT_APPEND(ids, "%s%lld", i ? " " : "",
			    (long long)json_get_int(json_array_get(events, i), "id", 0));
	json_decref(events);
	assert_string_equal(ids, expected);
}

static inline json_t *ask(struct fixture *f, struct journal_query query, bool expect_more)
{
	struct buf text = {0};
	json_t *page = NULL, *events;

	query.limit = query.limit ? query.limit : 5000;
	if (journal_read(f->journal, &query, "node", &text, &f->err) == 0)
		assert_non_null(page = json_loads(text.data, 0, NULL));
	assert_int_equal(json_is_true(json_object_get(page, "more")), expect_more);
	events = json_incref(json_object_get(page, "events"));
	json_decref(page);
	buf_free(&text);
	return events;
}

#define ASK(f, ...) ask((f), (struct journal_query){__VA_ARGS__}, false)

static inline void add_of_user(struct fixture *f, int user, int number)
{
	for (int i = 0; i < number; i++) {
		json_t *event =
			json_pack("{s:o, s:s, s:s, s:i, s:s}", "time", json_time(NOW), "kind",
				  "stall", "job", ",\"uid\":0", "uid", user, "message",
				  "a job of this user has sent no beat for longer than it may");

		assert_int_equal(journal_add(f->journal, event, &f->err), 0);
		json_decref(event);
	}
}

struct sum {
	int64_t user, events, counts;
};

static inline int add_up(void *arg, json_t *event, const char *text)
{
	struct sum *sum = arg;

	if (event_user(event) == sum->user) {
		sum->events++;
		sum->counts += json_get_int(event, "count", 0);
	}
	return 0;
}

static inline int commit_without_room(struct fixture *f)
{
	struct rlimit before;
	int rc;

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &before);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, before.rlim_max});
	rc = run_commit(f, NOW, false);
	setrlimit(RLIMIT_FSIZE, &before);
	return rc;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

#endif
