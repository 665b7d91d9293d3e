/*
 * A unit that is past its deadline is in one of three states.
 *
 * - Slow: its reads are answered, but there are many, and the firmware is slow. Or the
 *   kernel holds back a read of `config` until a reset has ended, for which it allows a minute.
 * - Locked out: its read may need the kernel's host-wide rtnl_lock, and that lock is held. Deleting
 *   a pod's interfaces can hold it for half a minute.
 *   That is a fault too once it has lasted for LONGEST_LOCK.
 * - Hung: one read has taken half of the deadline since the lock was last seen held.
 *   It stays hung until the whole unit returns, since a dead card's commands time out one by one.
 *
 * Whether the lock is held is found by a probe that takes it without touching any device. A copy of
 * sysfs has no lock to probe, so there it counts as held when most devices stall together.
 */
#include "reader/stalls.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/file.h"

/* After a read has taken this many milliseconds, the lock is probed. */
enum { SUSPICIOUS = 100 };

struct stalls {
	struct task probe;
	struct node_context *context;
	bool probing;
	int64_t probe_waited;
};

/* Every ethtool ioctl takes the lock (dev_ethtool in net/ethtool/ioctl.c). This needs no root. */
static void take_rtnl_lock(struct task *task)
{
	struct ethtool_value link = {.cmd = ETHTOOL_GLINK};
	struct ifreq request = {.ifr_name = "lo", .ifr_data = (void *)&link};
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd >= 0)
		ioctl(fd, SIOCETHTOOL, &request);
	file_close(fd);
}

static void destroy(struct task *task)
{
	free(task);
}

struct stalls *stalls_create(struct node_context *context)
{
	struct stalls *stalls = malloc(sizeof *stalls);

	if (stalls)
		*stalls = (struct stalls){{.run = take_rtnl_lock, .destroy = destroy}, context};
	return stalls;
}

void stalls_destroy(struct stalls *stalls)
{
	if (stalls)
		pool_abandon(stalls->context->pool, &stalls->probe);
}

static enum wait_kind waits_for(struct node_unit *unit)
{
	char at[128];

	if (!unit->waits_for)
		return WAIT_DEVICE;
	reader_position(&unit->task.reader, at, sizeof at);
	return unit->waits_for(unit, at);
}

static bool is_suspect(struct node_unit *unit)
{
	return unit->running && unit->stuck + unit->locked_out >= SUSPICIOUS &&
	       waits_for(unit) >= WAIT_MAYBE_LOCK;
}

static bool probe_is_blocked(struct stalls *stalls, int64_t elapsed)
{
	struct node_context *context = stalls->context;
	bool running = false;

	if (stalls->probing && pool_take(context->pool, &stalls->probe, &running))
		stalls->probing = false;
	if (stalls->probing)
		return (stalls->probe_waited += running ? elapsed : 0) >= SUSPICIOUS;
	FOR_EACH_UNIT (context, unit) {
		if (stalls->probing || !is_suspect(unit))
			continue;
		stalls->probing = true;
		stalls->probe_waited = 0;
		pool_submit(context->pool, &stalls->probe);
	}
	return false;
}

static bool most_stall_together(struct node_context *context)
{
	const char *card = NULL;
	size_t devices = 0, stalled = 0;
	bool several_cards = false;

	FOR_EACH_UNIT (context, unit) {
		const char *pci;

		devices += unit->device && (unit->judged || unit->out);
		if (!is_suspect(unit))
			continue;
		pci = unit->device ? unit->device->pci : "";
		several_cards |= card && (!pci[0] || strncmp(card, pci, strcspn(pci, ".")) != 0);
		card = pci;
		stalled++;
	}
	return several_cards && 2 * stalled > devices;
}

static void charge(struct node_unit *unit, int64_t elapsed, bool locked_out)
{
	unsigned reads = unit->task.reader.reads;

	unit->waited += elapsed;
	if (reads != unit->reads_seen)
		unit->stuck = unit->locked_out = 0;
	else
		unit->stuck += elapsed;
	if (locked_out) {
		unit->locked_out += unit->stuck;
		unit->stuck = 0;
	}
	unit->reads_seen = reads;
}

static enum read_stall stall_of(struct node_unit *unit, int64_t deadline, bool locked_out)
{
	if (locked_out)
		return unit->locked_out < LONGEST_LOCK ? READ_LOCKED_OUT : READ_DEADLOCKED;
	if (unit->stuck < MINUTE && waits_for(unit) == WAIT_RESET)
		return READ_SLOW;
	return unit->stuck >= deadline / 2 ? READ_HUNG : READ_SLOW;
}

bool stalls_follow(struct stalls *stalls, int64_t elapsed)
{
	struct node_context *context = stalls->context;
	int64_t deadline = context->deadline;
	bool out_of_time = clock_mono() >= context->give_up_at;
	bool changed = false, held = context->tree->live ? probe_is_blocked(stalls, elapsed)
							 : most_stall_together(context);

	FOR_EACH_UNIT (context, unit) {
		bool locked_out;
		enum read_stall stall;

		if (!unit->running || unit_has_hung(unit))
			continue;
		locked_out = waits_for(unit) >= (held ? WAIT_MAYBE_LOCK : WAIT_LOCK);
		charge(unit, elapsed, locked_out);
		stall = stall_of(unit, deadline, locked_out);
		if ((unit->waited < deadline + unit->task.reader.extension && !out_of_time) ||
		    (unit->hung_file[0] && stall == unit->stall))
			continue;
		unit->stall = stall;
		reader_position(&unit->task.reader, unit->hung_file, sizeof unit->hung_file);
		changed = true;
	}
	return changed;
}
