/*
 * The lines are those of Linux 6.1 and 6.12, from the files named in the table.
 *
 * Any user can make the kernel log a line that starts with a process name of 15 bytes, followed by
 * "[PID]: segfault" or the like. So a pattern is matched from the start of the line, never skips
 * text, and is longer than such a name. Where a line holds a name, the fields after it are found
 * from the line's end.
 */
#include "source/host/line.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "reader/values.h"
#include "source/host/host.h"

#define LOWER "abcdefghijklmnopqrstuvwxyz"
enum { MOST_NUMBERS = 4, REQ_FAILFAST = 0x700 };

struct match {
	uint64_t numbers[MOST_NUMBERS];
	size_t count;
	const char *rest; /* what follows the pattern */
};

/* The kernel's text after the last `mark` in it, or NULL. */
static const char *after_last(const char *text, const char *mark)
{
	const char *last = NULL;

	while ((text = strstr(text, mark)))
		last = text += strlen(mark);
	return last;
}

static int64_t id_at(const char *text)
{
	size_t len = text ? strspn(text, DIGITS) : 0;

	return len && len <= 10 ? strtoll(text, NULL, 10) : UNKNOWN;
}

/*
 * A healthy disk may refuse a discard or a write of zeroes. A request that is marked to fail fast,
 * such as a read-ahead, fails at the first reset or busy moment, and its sender asks again.
 */
static bool is_data_request(const struct match *match, struct host_line *line)
{
	const char *flags = after_last(match->rest, ") flags ");

	line->may_be_retried = flags && strtoull(flags, NULL, 16) & REQ_FAILFAST;
	return text_starts(match->rest, "READ)") || text_starts(match->rest, "WRITE)") ||
	       text_starts(match->rest, "FLUSH)");
}

/* The member's name comes first. */
static bool is_unrecoverable(const struct match *match, struct host_line *line)
{
	return text_starts(match->rest + strcspn(match->rest, ":"),
			   ": unrecoverable I/O read error");
}

/* Bit 61 of the status is UC, and the low bits are the code of a memory controller's error. */
static bool is_memory_check(const struct match *match, struct host_line *line)
{
	uint64_t status = match->numbers[3];

	line->uncorrected = status >> 61 & 1;
	return (status & 0xef80) == 0x80;
}

static bool read_section(const struct match *match, struct host_line *line)
{
	line->uncorrected =
		text_equal(match->rest, "recoverable") || text_equal(match->rest, "fatal");
	return true;
}

static bool read_soft_lockup(const struct match *match, struct host_line *line)
{
	line->cpu = (int64_t)(match->numbers[0] & INT32_MAX);
	line->seconds = (int64_t)(match->numbers[1] & INT32_MAX);
	line->pid = id_at(after_last(match->rest, ":"));
	return true;
}

/* The numbers of grace periods start below zero. */
static bool read_grace_period(const struct match *match, struct host_line *line)
{
	char *end;

	line->grace_period = strtoll(match->rest, &end, 10);
	return end != match->rest;
}

static bool read_stack(const struct match *match, struct host_line *line)
{
	line->pid = (int64_t)(match->numbers[match->count - 1] & INT32_MAX);
	return true;
}

/* "Oops: 0000 [#1]" is itself a possible process name. Only words like SMP follow the real one. */
static bool ends_like_oops(const struct match *match, struct host_line *line)
{
	return !match->rest[strspn(match->rest, " _ABCDEFGHIJKLMNOPQRSTUVWXYZ")];
}

/* Users name their own cgroups in user.slice, and could name one after another's job. */
static bool read_oom_cgroup(const struct match *match, struct host_line *line)
{
	char text[sizeof((struct kernel_record *)0)->text], *end;
	const char *paths;

	TEXT_SET(text, match->rest);
	if ((end = strstr(text, ",task=")))
		*end = '\0';
	for (char *comma = text; (comma = strchr(comma, ','));)
		*comma = '\n';
	paths = strstr(text, "_memcg=");
	if (!paths || strstr(paths, "=/user.slice/") ||
	    !value_job(paths, line->job, sizeof line->job))
		line->job[0] = '\0';
	return true;
}

static bool read_oom_kill(const struct match *match, struct host_line *line)
{
	const char *sizes = after_last(match->rest, ") total-vm:");

	if (!sizes)
		return false;
	TEXT_FORMAT(line->process, "%.*s", (int)(sizes - strlen(") total-vm:") - match->rest),
		    match->rest);
	line->pid = (int64_t)(match->numbers[0] & INT32_MAX);
	line->uid = id_at(after_last(sizes, " UID:"));
	return line->uid != UNKNOWN;
}

#define REQUEST " error, dev %n, sector %d op 0x%x:("
#define FAILED_REQUEST HOST_DISK_ERROR, "failed a read or a write", is_data_request
#define FILE_SYSTEM HOST_DISK_ERROR, "has file system errors"
#define LOST_BLOCK HOST_MEDIUM_ERROR, "has a block that no member can read"
#define GRACE_PERIOD HOST_GRACE_PERIOD, NULL, read_grace_period
#define OOPS HOST_OOPS, "had a kernel oops"

/* In a pattern, %d is a decimal number, %x a hexadecimal one, and %n a name such as dm-0. */
static const struct row {
	const char *pattern;
	enum host_line_kind kind;
	const char *meaning;
	bool (*read_rest)(const struct match *match, struct host_line *line);
} rows[] = {
	/* block/blk-mq.c. A job that changes a buffer in flight can cause a "protection error". */
	{"I/O" REQUEST, FAILED_REQUEST},
	{"timeout" REQUEST, FAILED_REQUEST},
	{"critical target" REQUEST, FAILED_REQUEST},
	{"device offline" REQUEST, FAILED_REQUEST},
	{"critical medium" REQUEST, HOST_MEDIUM_ERROR, "has a bad block", is_data_request},
	/* drivers/md/raid1.c, raid10.c and raid5.c */
	{"md/raid%d:%n: ", LOST_BLOCK, is_unrecoverable},
	{"md/raid:%n: read error not correctable (sector ", LOST_BLOCK},
	/* drivers/nvme/host/pci.c, in 6.1 and in 6.12 */
	{"nvme %n: Removing after probe failure status", HOST_DEAD_CONTROLLER, "is dead"},
	{"nvme %n: Disabling device after reset failure", HOST_DEAD_CONTROLLER, "is dead"},
	/* fs/ext4/super.c, fs/btrfs/super.c and messages.c, fs/xfs/xfs_fsops.c and xfs_log.c */
	{"EXT4-fs error (device %n)", FILE_SYSTEM},
	{"BTRFS: error (device %n", FILE_SYSTEM},
	{"XFS (%n): Log I/O Error (0x", FILE_SYSTEM},
	{"XFS (%n): Metadata I/O Error (0x", FILE_SYSTEM},
	{"XFS (%n): Corruption of in-memory data (0x", FILE_SYSTEM},
	{"XFS (%n): Corruption of on-disk metadata (0x", FILE_SYSTEM},
	{"XFS (%n): Block device removal (0x", FILE_SYSTEM},
	{"XFS (%n): Filesystem has been shut down due to log error", FILE_SYSTEM},
	/* fs/xfs/xfs_error.c. XFS goes on after these, and fails each use of the bad block. */
	{"XFS (%n): Metadata corruption detected at ", FILE_SYSTEM},
	{"XFS (%n): Metadata CRC error detected at ", FILE_SYSTEM},
	{"XFS (%n): Corruption detected. Unmount", FILE_SYSTEM},

	/* mm/memory-failure.c. A soft offline has no such line. */
	{"Memory failure: 0x%x: recovery action for ", HOST_POISONED_PAGE},
	/* arch/x86/kernel/cpu/mce/core.c */
	{"mce: Uncorrected hardware memory error in user-access at ", HOST_POISONED_PAGE},
	{"mce: [Hardware Error]: CPU %d: Machine Check: %x Bank %d: %x", HOST_MACHINE_CHECK, NULL,
	 is_memory_check},
	{"mce: [Hardware Error]: CPU %d: Machine Check Exception: %x Bank %d: %x",
	 HOST_MACHINE_CHECK, NULL, is_memory_check},
	/* drivers/firmware/efi/cper.c. Without the braces, it is a record of the previous boot. */
	{"{%d}[Hardware Error]:  Error %d, type: ", HOST_GHES_SECTION, NULL, read_section},
	{"{%d}[Hardware Error]:   section_type: memory error", HOST_GHES_MEMORY},

	/* kernel/watchdog.c, watchdog_hld.c in 6.1, and kernel/rcu/tree_stall.h */
	{"watchdog: BUG: soft lockup - CPU#%d stuck for %ds! [", HOST_SOFT_LOCKUP,
	 "had a soft lockup", read_soft_lockup},
	{"NMI watchdog: Watchdog detected hard LOCKUP on cpu ", HOST_STALL, "had a hard lockup"},
	{"watchdog: Watchdog detected hard LOCKUP on cpu ", HOST_STALL, "had a hard lockup"},
	{"watchdog: CPU%d: Watchdog detected hard LOCKUP on cpu ", HOST_STALL, "had a hard lockup"},
	{"rcu: INFO: %n detected stalls on CPUs/tasks", HOST_STALL, "had an RCU stall"},
	{"rcu: INFO: %n self-detected stall on CPU", HOST_STALL, "had an RCU stall"},
	{"rcu: \\x09(detected by %d, t=%d jiffies, g=", GRACE_PERIOD},
	{"rcu: \\x09(t=%d jiffies g=", GRACE_PERIOD},
	{"\\x09(detected by %d, t=%d jiffies, g=", GRACE_PERIOD},
	{"\\x09(t=%d jiffies g=", GRACE_PERIOD},
	/* lib/dump_stack.c */
	{"CPU: %d PID: %d Comm: ", HOST_STACK, NULL, read_stack},
	{"CPU: %d UID: %d PID: %d Comm: ", HOST_STACK, NULL, read_stack},
	/* arch/x86/kernel/dumpstack.c and traps.c, and arch/arm64/kernel/traps.c */
	{"Oops: %x [#%d]", OOPS, ends_like_oops},
	{"invalid opcode: %x [#%d]", OOPS, ends_like_oops},
	{"stack segment: %x [#%d]", OOPS, ends_like_oops},
	{"divide error: %x [#%d]", OOPS, ends_like_oops},
	{"general protection fault: %x [#%d]", OOPS, ends_like_oops},
	{"general protection fault, probably for non-canonical address 0x", OOPS},
	{"general protection fault, maybe for address 0x", OOPS},
	{"Internal error: Oops", OOPS},

	/* mm/oom_kill.c */
	{"oom-kill:constraint=CONSTRAINT_", HOST_OOM_CGROUP, NULL, read_oom_cgroup},
	{"Memory cgroup out of memory: Killed process %d (", HOST_OOM_KILL,
	 "its cgroup was out of memory", read_oom_kill},
	{"Out of memory: Killed process %d (", HOST_OOM_KILL, "the node was out of memory",
	 read_oom_kill},
	{"Out of memory (oom_kill_allocating_task): Killed process %d (", HOST_OOM_KILL,
	 "the node was out of memory", read_oom_kill},
};

/* Returns the length of the field at `text`, or 0 if there is none. */
static size_t match_field(char type, const char *text, struct match *match, struct host_line *line)
{
	size_t len = strspn(text, type == 'n'	? LOWER DIGITS "-_"
				  : type == 'x' ? DIGITS "abcdef"
						: DIGITS);

	if (type == 'n')
		return TEXT_FORMAT(line->device, "%.*s", (int)len, text) ? len : 0;
	if (match->count < MOST_NUMBERS)
		match->numbers[match->count++] = strtoull(text, NULL, type == 'x' ? 16 : 10);
	return len;
}

static bool match_row(const struct row *row, const char *text, struct host_line *line)
{
	struct match match = {0};

	*line = (struct host_line){row->kind, row->meaning};
	for (const char *want = row->pattern; *want; want++) {
		size_t len =
			*want == '%' ? match_field(*++want, text, &match, line) : *want == *text;

		if (!len)
			return false;
		text += len;
	}
	match.rest = text;
	disk_name_from_path(line->device);
	return !row->read_rest || row->read_rest(&match, line);
}

static bool match_rows(const char *text, struct host_line *line)
{
	for (size_t i = 0; i < COUNT(rows); i++)
		if (rows[i].pattern[0] == text[0] && match_row(&rows[i], text, line))
			return true;
	return false;
}

/* 6.12 starts each oops on x86 with "Oops: ". Before 6.1, block errors name their function. */
bool host_line_classify(const char *text, struct host_line *line)
{
	static const char oops[] = "Oops: ", request[] = "blk_update_request: ";

	if (text_starts(text, request))
		return match_rows(text + strlen(request), line);
	if (text_starts(text, oops) && match_rows(text + strlen(oops), line))
		return line->kind == HOST_OOPS;
	return match_rows(text, line);
}
