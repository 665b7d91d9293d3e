/* Writes a diagnosis as a sentence, and the lines that go with it. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "explain/attempt.h"
#include "explain/words.h"

#define MOST_NAMES 8

static void write_rank(const struct rank *rank, struct buf *out)
{
	if (rank->number >= 0)
		buf_printf(out, "rank %" PRId64, rank->number);
	else
		buf_printf(out, "pid %" PRId64, json_get_int(rank->json, "pid", 0));
	buf_printf(out, " on %s", rank->origin->node);
}

static void write_count(size_t count, const char *one, const char *many, struct buf *out)
{
	words_number((int64_t)count, out);
	buf_printf(out, " %s", count == 1 ? one : many);
}

static void write_suspects(const struct attempt *attempt, size_t suspects, struct buf *out)
{
	size_t shown = 0;

	if (suspects > MOST_NAMES || (suspects > 1 && attempt->ranks->number < 0)) {
		write_count(suspects, "rank", "ranks", out);
		return;
	}
	FOR_EACH_RANK (rank, attempt) {
		if (rank->suspect && suspects == 1)
			write_rank(rank, out);
		else if (rank->suspect)
			buf_printf(out, "%s %" PRId64,
				   shown ? words_joint(shown, suspects) : "ranks", rank->number);
		shown += rank->suspect;
	}
}

void answer_write_group(const struct attempt *attempt, const struct membership *member,
			struct buf *out)
{
	const char *name = json_get_text(member->json, "name");

	if (member->group->size < attempt->world)
		buf_printf(out, " of group %s",
			   name[0] && !text_equal(name, "undefined") ? name : member->id);
}

static void write_call(const struct call *call, struct buf *out)
{
	buf_printf(out, "%s %" PRId64, call->name[0] ? call->name : "collective", call->number);
}

static size_t count_waiting(const struct attempt *attempt)
{
	size_t count = 0;

	FOR_EACH_RANK (rank, attempt)
		count += rank->waits_in && !rank->suspect;
	return count;
}

/* The first collective that `rank` has not enqueued in the group where it is awaited. */
static struct call missed_call(const struct rank *rank, size_t *there)
{
	const struct group *group = rank->awaited_by->group;
	struct call call = {.member = rank->awaited_by, .name = "", .number = 1};

	*there = 0;
	FOR_EACH_MEMBER (member, group)
		if (member->rank == rank)
			call.number = member->enqueued + 1;
	FOR_EACH_MEMBER (member, group) {
		*there += member->enqueued >= call.number;
		if (!call.name[0])
			call = call_numbered(member, call.number);
	}
	return call;
}

static void write_waiters(const struct attempt *attempt, const struct rank *rank, size_t there,
			  struct buf *out)
{
	size_t waiting = count_waiting(attempt);
	bool past = rank->awaited_by->rank->ended != NEVER;

	if (there == 1) {
		write_rank(rank->awaited_by->rank, out);
	} else {
		buf_puts(out, (int64_t)there + 1 == attempt->world ? "the other " : "");
		words_number((int64_t)there, out);
		buf_puts(out, (int64_t)there + 1 == attempt->world ? "" : " others");
	}
	buf_printf(out, " %s for it there", past ? "waited" : there == 1 ? "waits" : "wait");
	if (waiting > there) {
		buf_puts(out, ", and ");
		words_number((int64_t)(waiting - there), out);
		buf_puts(out, " more in turn");
	}
}

static void write_absence(const struct attempt *attempt, const struct rank *rank, struct buf *out)
{
	size_t there = 1;

	if (rank->awaited_for_message) {
		buf_puts(out, " never reached a send or receive");
	} else {
		struct call call = missed_call(rank, &there);

		buf_puts(out, " never reached ");
		write_call(&call, out);
	}
	answer_write_group(attempt, rank->awaited_by, out);
	buf_puts(out, "; ");
	write_waiters(attempt, rank, there, out);
}

static void write_stalled(const struct attempt *attempt, const struct rank *rank, struct buf *out)
{
	write_rank(rank, out);
	if (rank->stopped)
		buf_puts(out, " was stopped by a signal, a debugger or a frozen cgroup,");
	buf_puts(out, rank->stopped ? " and" : "");
	if (rank->awaited_by)
		write_absence(attempt, rank, out);
	else if (rank->stopped)
		buf_puts(out, " the others wait for it");
	else
		buf_puts(out, " stalled outside any collective, and waits for no other rank");
}

static void write_absent(const struct attempt *attempt, struct buf *out)
{
	write_rank(&attempt->absent, out);
	buf_puts(out, " never reached init_process_group; ");
	write_count(attempt->rank_count, "other rank", "other ranks", out);
	buf_puts(out, " waited for it there");
}

/* A rank that never reached the call has no trace. Nor has one on a node that was not asked. */
static void write_unseen(const struct attempt *attempt, struct buf *out)
{
	size_t unseen = 0, shown = 0;

	for (int64_t number = 0; number < attempt->world; number++)
		unseen += !attempt_rank(attempt, number);
	if (!unseen)
		return;
	buf_puts(out, ", which ");
	if (unseen > MOST_NAMES)
		write_count(unseen, "rank", "ranks", out);
	else
		buf_puts(out, unseen == 1 ? "rank" : "ranks");
	for (int64_t number = 0; unseen <= MOST_NAMES && number < attempt->world; number++)
		if (!attempt_rank(attempt, number))
			buf_printf(out, "%s %" PRId64, words_joint(shown++, unseen), number);
	buf_printf(out, " %s not seen to reach on the nodes that answered",
		   unseen == 1 ? "was" : "were");
}

static void write_unnamed_stall(const struct attempt *attempt, size_t suspects, struct buf *out)
{
	buf_puts(out, "The job stalled, and the evidence names no rank: ");
	if (suspects) {
		write_suspects(attempt, suspects, out);
		buf_puts(out, " stopped outside any collective");
		buf_puts(out, suspects == 1 ? ", but no rank is known to wait for it" : "");
	} else if (attempt_count_joining(attempt)) {
		write_count(attempt_count_joining(attempt), "rank", "ranks", out);
		buf_puts(out, " waited in init_process_group");
		write_unseen(attempt, out);
	} else if (count_waiting(attempt)) {
		write_count(count_waiting(attempt), "rank waits", "ranks wait", out);
		buf_puts(out,
			 " in a collective or for a message, and none has stopped outside one");
	} else {
		buf_puts(out, "no rank has a collective or a message outstanding");
	}
}

static void write_end(const struct rank *rank, struct buf *out)
{
	const char *exception = json_get_text(json_object_get(rank->json, "exception"), "text");

	if (rank->raised != NEVER && !text_starts(exception, "SystemExit"))
		buf_puts(out, "raised an exception");
	else if (rank->raised != NEVER && rank->exit_status <= 0)
		buf_puts(out, "called sys.exit");
	else if (rank->by_launcher && rank->left_group)
		buf_puts(out, "closed its groups");
	else if (rank->signal > 0)
		buf_printf(out, "was killed by signal %" PRId64, rank->signal);
	else if (rank->exit_status >= 0)
		buf_printf(out, "exited with status %" PRId64, rank->exit_status);
	else
		buf_puts(out, "ended");
}

static void write_failed(const struct attempt *attempt, const struct rank *rank, struct buf *out)
{
	write_rank(rank, out);
	buf_putc(out, ' ');
	write_end(rank, out);
	if (rank->awaited_by && !rank->awaited_for_message) {
		size_t there;
		struct call call = missed_call(rank, &there);

		buf_puts(out, " before ");
		write_call(&call, out);
		answer_write_group(attempt, rank->awaited_by, out);
	}
	if (attempt->rank_count > 1)
		buf_puts(out, "; it was the first to fail");
}

static void write_unnamed_failure(const struct attempt *attempt, size_t suspects, struct buf *out)
{
	buf_puts(out, "The job failed, and the evidence names no rank: ");
	if (!suspects) {
		buf_puts(out, "each rank that failed was communicating with others");
		return;
	}
	write_suspects(attempt, suspects, out);
	buf_puts(out, suspects == 1
			      ? " ended, perhaps because another rank had failed"
			      : " failed alike, or too close together to tell which was first");
}

static void write_signature(const struct call *call, const struct call *other, struct buf *out)
{
	buf_puts(out, call->name);
	if (call->count == NOT_KNOWN || !text_equal(call->name, other->name))
		return;
	buf_puts(out, " of ");
	words_number(call->count, out);
	buf_printf(out, " %s", call->type[0] ? call->type : "elements");
}

static void write_mismatch(const struct attempt *attempt, const struct diagnosis *diagnosis,
			   struct buf *out)
{
	if (!diagnosis->rank)
		buf_puts(out, "The ranks disagree, and the evidence names no rank: ");
	write_rank(diagnosis->odd.member->rank, out);
	buf_puts(out, " called ");
	write_signature(&diagnosis->odd, &diagnosis->usual, out);
	buf_printf(out, " as collective %" PRId64, diagnosis->odd.number);
	answer_write_group(attempt, diagnosis->odd.member, out);
	buf_puts(out, "; ");
	if (diagnosis->usual_count == 1)
		write_rank(diagnosis->usual.member->rank, out);
	else
		write_count(diagnosis->usual_count, "other", "others", out);
	buf_puts(out, " called ");
	write_signature(&diagnosis->usual, &diagnosis->odd, out);
}

static void write_slow(const struct diagnosis *diagnosis, struct buf *out)
{
	const struct slowness *slowness = &diagnosis->slowness;
	bool past = diagnosis->rank->ended != NEVER;

	write_rank(diagnosis->rank, out);
	buf_printf(out, " %s %.0f%% slower than the others%s; ", past ? "was" : "is",
		   100 * slowness->share, diagnosis->rank->role ? " of its stage" : "");
	if (!slowness->steps) {
		buf_printf(out, "it was busy for %.0f%% of the last ", 100 * slowness->busy);
		words_span(slowness->span, out);
		buf_printf(out, ", and they for at most %.0f%%", 100 * slowness->peer_busy);
		return;
	}
	if (slowness->is_sampled) {
		buf_printf(out,
			   "its GPU took longer between collectives in %zu of the last %zu samples",
			   slowness->late_steps, slowness->steps);
		return;
	}
	buf_puts(out, "they waited ");
	words_span(slowness->late_us / 1000, out);
	buf_printf(out, " for it in %zu of the last %zu steps", slowness->late_steps,
		   slowness->steps);
}

static void write_healthy(const struct attempt *attempt, const struct diagnosis *diagnosis,
			  struct buf *out)
{
	size_t suspects = diagnosis->suspects;

	buf_puts(out, "No rank has stalled or failed");
	if (suspects) {
		buf_puts(out, ". The job often waits for ");
		write_suspects(attempt, suspects, out);
		buf_puts(
			out,
			", but that may be other work or a delay from elsewhere, so no rank is named");
	} else {
		buf_puts(out,
			 diagnosis->shows_pace ? ", and none is seen to be much slower (" : " (");
		write_count(attempt->rank_count, "rank traced)", "ranks traced)", out);
		if (!diagnosis->shows_pace && attempt->rank_count > 1)
			buf_puts(out, ". The evidence cannot show whether one is slow");
	}
}

json_t *answer_summary(const struct attempt *attempt, const struct diagnosis *diagnosis)
{
	struct buf out = {0};

	if (diagnosis->trouble == TROUBLE_NONE)
		write_healthy(attempt, diagnosis, &out);
	else if (diagnosis->trouble == TROUBLE_MISMATCH)
		write_mismatch(attempt, diagnosis, &out);
	else if (diagnosis->trouble == TROUBLE_SLOW)
		write_slow(diagnosis, &out);
	else if (diagnosis->rank == &attempt->absent)
		write_absent(attempt, &out);
	else if (diagnosis->rank)
		(diagnosis->trouble == TROUBLE_FAILED ? write_failed : write_stalled)(
			attempt, diagnosis->rank, &out);
	else
		(diagnosis->trouble == TROUBLE_FAILED
			 ? write_unnamed_failure
			 : write_unnamed_stall)(attempt, diagnosis->suspects, &out);
	return words_sentence(&out);
}

json_t *answer_activity(const struct rank *rank)
{
	const struct membership *member = rank->waits_in;
	struct buf out = {0};

	if (rank->stopped) {
		buf_puts(&out, rank->ended == NEVER ? "is stopped" : "was stopped");
	} else if (rank->raised == NEVER && rank->by_launcher) {
		buf_puts(&out, "was told to end");
	} else if (rank_failed_at(rank) != NEVER) {
		write_end(rank, &out);
	} else if (member && member->enqueued > member->completed) {
		struct call call = call_numbered(member, member->completed + 1);

		buf_puts(&out, "waits in ");
		write_call(&call, &out);
	} else {
		buf_puts(&out, member ? "waits for a message" : "is in no collective");
	}
	return words_take(&out);
}
