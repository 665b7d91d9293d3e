/*
 * Turns the kernel's new lines into latches, and its out-of-memory kills into events.
 *
 * The first agent on a node finds a backlog. Lines older than HOST_QUIET drain nothing: an oops and
 * an uncorrected memory error stay as warnings, and the others are dropped.
 */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "model/event.h"
#include "source/host/line.h"
#include "source/host/rules.h"

/* A boot logs the last boot's machine checks, and read errors of drives that are still locked. */
#define EARLY_BOOT (2 * MINUTE)

struct entry {
	struct evaluation *evaluation;
	struct host_state *state;
	const struct kernel_record *record;
	struct host_line line;
	int64_t age;
};

static bool is_history(const struct entry *entry)
{
	return entry->age >= HOST_QUIET;
}

static bool is_from_boot(const struct entry *entry)
{
	return entry->record->dated && entry->record->uptime < EARLY_BOOT;
}

static void latch_line(const struct entry *entry, const struct code *code, enum severity severity,
		       int flags)
{
	struct latch fault = {.code = code, .severity = severity, .flags = flags};

	fault.at = entry->evaluation->memory->clock - entry->age;
	if (!is_history(entry) || flags & HOST_LASTS)
		host_latch(entry->evaluation, fault,
			   code == &code_disk_errors ? entry->line.device : WHOLE_HOST,
			   entry->line.meaning, entry->record->text);
}

static void take_disk_error(const struct entry *entry)
{
	int flags = entry->line.kind == HOST_DISK_ERROR ? 0 : HOST_BROKEN;

	if (is_from_boot(entry) || (!flags && entry->line.may_be_retried))
		flags = HOST_MINOR;
	if (!disk_is_image(entry->line.device))
		latch_line(entry, &code_disk_errors, SEVERITY_INFO, flags);
}

static void take_memory_error(struct entry *entry, bool uncorrected)
{
	bool is_old = is_history(entry) ||
		      (entry->line.kind == HOST_MACHINE_CHECK && is_from_boot(entry));

	entry->line.meaning = "had an uncorrected memory error";
	if (uncorrected)
		latch_line(entry, &code_memory_errors,
			   is_old ? SEVERITY_WARNING : SEVERITY_CRITICAL, HOST_LASTS | HOST_BROKEN);
	else if (!is_old)
		entry->state->logged_corrected++;
}

/* Pid 0 is a CPU's idle thread, in which interrupts run. */
static bool is_kernel_thread(const struct entry *entry)
{
	const struct host_reading *reading = host_reading(entry->evaluation->snapshot);
	char word[32];

	TEXT_FORMAT(word, " %" PRId64 " ", entry->line.pid);
	return entry->line.pid == 0 || strstr(buf_text(&reading->kernel_threads), word);
}

/* An old line's pid may belong to another thread by now. */
static void take_lockup(struct entry *entry)
{
	if (lockups_take(&entry->state->lockups, &entry->line, entry->record->uptime) &&
	    entry->age < MINUTE && is_kernel_thread(entry)) {
		entry->line.meaning = "has had a kernel thread stuck for minutes";
		latch_line(entry, &code_kernel_lockup, SEVERITY_CRITICAL, 0);
	} else if (entry->line.meaning) {
		latch_line(entry, &code_kernel_lockup, SEVERITY_WARNING, 0);
	}
}

static void take_oom_kill(const struct entry *entry)
{
	const struct host_line *line = &entry->line;
	const char *job = entry->state->oom_job;
	char message[192];
	json_t *event;

	TEXT_FORMAT(message, "the kernel killed pid %" PRId64 " (%s), because %s", line->pid,
		    line->process, line->meaning);
	event = event_create(EVENT_OOM_KILL, entry->evaluation->memory->instant.wall - entry->age,
			     message);
	event = json_with(event, "pid", json_integer(line->pid));
	event = json_with(event, "uid", json_integer(line->uid));
	if (text_starts(job, "slurm:"))
		event = json_with(event, "job", json_text(job + strlen("slurm:")));
	else if (text_starts(job, "pod:"))
		event = json_with(event, "pod", json_text(job + strlen("pod:")));
	evaluation_record(entry->evaluation, event);
}

static void take_line(struct entry *entry)
{
	switch (entry->line.kind) {
	case HOST_DISK_ERROR:
	case HOST_MEDIUM_ERROR:
	case HOST_DEAD_CONTROLLER:
		take_disk_error(entry);
		break;
	case HOST_POISONED_PAGE:
		take_memory_error(entry, true);
		break;
	case HOST_MACHINE_CHECK:
		take_memory_error(entry, entry->line.uncorrected);
		break;
	case HOST_GHES_SECTION:
		entry->state->ghes_uncorrected = entry->line.uncorrected;
		break;
	case HOST_GHES_MEMORY:
		take_memory_error(entry, entry->state->ghes_uncorrected);
		entry->state->ghes_uncorrected = false;
		break;
	case HOST_SOFT_LOCKUP:
	case HOST_STALL:
	case HOST_GRACE_PERIOD:
	case HOST_STACK:
		take_lockup(entry);
		break;
	case HOST_OOPS:
		latch_line(entry, &code_kernel_lockup, SEVERITY_WARNING, HOST_LASTS);
		break;
	case HOST_OOM_CGROUP:
		TEXT_SET(entry->state->oom_job, entry->line.job);
		break;
	case HOST_OOM_KILL:
		if (!is_history(entry))
			take_oom_kill(entry);
		entry->state->oom_job[0] = '\0';
		break;
	}
}

void host_judge_log(struct evaluation *evaluation)
{
	const struct kernel_log *log = evaluation->log;
	struct host_state *state = host_state(evaluation->memory);
	int64_t uptime = evaluation->snapshot->uptime;

	for (size_t i = 0; log && i < log->count; i++) {
		const struct kernel_record *record = &log->records[i];
		struct entry entry = {evaluation, state, record};

		if (record->sequence < state->next_record)
			continue;
		if (record->dated && uptime != UNKNOWN)
			entry.age = MAX(uptime - record->uptime, 0);
		if (host_line_classify(record->text, &entry.line))
			take_line(&entry);
		if (evaluation->failed)
			return;
		state->next_record = record->sequence + 1;
	}
}
