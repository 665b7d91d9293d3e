/*
 * Reads the JSON report of NCCL's RAS (src/ras/client_support.cc in NCCL). Any job on the node may
 * hold RAS's port, so only communicators whose hash is in this job's traces count. A rank that is
 * behind in one communicator may be waiting in another, so the lines state facts and blame no one.
 */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "run/ras.h"

#define MOST_LINES 64

/* With NULL for the hash, any communicator will do. */
static bool has_communicator(const json_t *attempt, const char *hash)
{
	const json_t *rank, *group;
	size_t r, g;

	json_array_foreach (json_object_get(attempt, "ranks"), r, rank)
		json_array_foreach (json_object_get(rank, "groups"), g, group)
			if (text_equal(json_get_text(group, "source"), "nccl") &&
			    (!hash || text_equal(json_get_text(group, "id"), hash)))
				return true;
	return false;
}

bool ras_is_in_use(const json_t *attempt)
{
	return has_communicator(attempt, NULL);
}

/* Returns -1 if the counts are missing or absurd. */
static int64_t count_launches(const json_t *rank)
{
	json_t *counts = json_object_get(rank, "collective_counts"), *count;
	int64_t sum = json_object_size(counts) ? 0 : -1;
	const char *name;

	json_object_foreach (counts, name, count)
		if (!json_is_integer(count) || json_integer_value(count) < 0 ||
		    __builtin_add_overflow(sum, json_integer_value(count), &sum))
			return -1;
	return sum;
}

static void add_line(json_t *lines, const json_t *comm, const json_t *rank, const char *fact)
{
	char line[320];

	TEXT_FORMAT(line,
		    "Process %" PRId64 " on %.64s, member %" PRId64 " of communicator %.24s, %s.",
		    json_get_int(rank, "pid", 0), json_get_text(rank, "host"),
		    json_get_int(rank, "rank", -1), json_get_text(comm, "hash"), fact);
	text_clean(line);
	json_array_append_new(lines, json_text(line));
}

static void add_if_one_is_silent(json_t *lines, const json_t *comm)
{
	const json_t *missing = json_object_get(comm, "missing_ranks");
	const json_t *rank = json_array_get(missing, 0), *status = json_object_get(rank, "status");

	if (json_array_size(missing) == 1 &&
	    (json_is_true(json_object_get(status, "unresponsive")) ||
	     json_is_true(json_object_get(status, "considered_dead"))))
		add_line(lines, comm, rank, "does not respond");
}

static void add_if_one_is_behind(json_t *lines, const json_t *comm)
{
	const json_t *rank, *last = NULL;
	int64_t fewest = INT64_MAX, next = INT64_MAX;
	char fact[112];
	size_t i;

	json_array_foreach (json_object_get(comm, "ranks"), i, rank) {
		int64_t launches = count_launches(rank);

		if (launches < fewest) {
			next = fewest;
			fewest = launches;
			last = rank;
		} else if (launches < next) {
			next = launches;
		}
	}
	if (fewest < 0 || fewest == next || next == INT64_MAX)
		return;
	TEXT_FORMAT(fact, "has launched %" PRId64 " collectives, and the others at least %" PRId64,
		    fewest, next);
	add_line(lines, comm, last, fact);
}

/* The report follows the replies to the other commands. Before NCCL 2.28.7 it is not JSON. */
json_t *ras_read_reply(const char *reply, size_t len, const json_t *attempt)
{
	const char *start = memchr(reply, '{', len);
	struct error err;
	json_t *report = start ? json_parse(start, len - (size_t)(start - reply), &err) : NULL;
	json_t *lines = report ? json_array() : NULL;
	const json_t *comm;
	size_t i;

	json_array_foreach (json_object_get(report, "communicators"), i, comm) {
		if (json_array_size(lines) == MOST_LINES ||
		    !has_communicator(attempt, json_get_text(comm, "hash")))
			continue;
		if (json_array_size(json_object_get(comm, "missing_ranks")))
			add_if_one_is_silent(lines, comm);
		else
			add_if_one_is_behind(lines, comm);
	}
	json_decref(report);
	return lines;
}
