/*
 * A unit that is past its deadline is in one of three states.
 *
 * - Slow: its reads are answered, but there are many, and the firmware takes its time. Or the
 * kernel holds back a read of `config` until a reset has ended, for which it allows a minute.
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

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

/* A read that takes longer than this is worth explaining. */
enum { SUSPICIOUS = 100 };

struct stalls {
	struct task probe;
	struct inventory *inventory;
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

struct stalls *stalls_create(struct inventory *inventory)
{
	struct stalls *stalls = malloc(sizeof *stalls);

	if (stalls)
		*stalls = (struct stalls){{.run = take_rtnl_lock, .destroy = destroy}, inventory};
	return stalls;
}

void stalls_destroy(struct stalls *stalls)
{
	if (stalls)
		pool_abandon(stalls->inventory->pool, &stalls->probe);
}

static bool is_live_read_of(struct node_unit *unit, const char *file)
{
	char at[128];

	reader_position(&unit->task.reader, at, sizeof at);
	return unit->task.reader.tree->live && text_ends(at, file);
}

/*
 * No driver takes the lock for a counter or the VPD. Most take it to query a port, through
 * ib_get_eth_speed; mlx5, efa and hfi1 do not.
 */
static bool may_need_lock(struct node_unit *unit)
{
	const char *driver;
	char at[128];

	if (!unit->is_device)
		return false;
	driver = ((const struct device_unit *)unit)->result.driver;
	reader_position(&unit->task.reader, at, sizeof at);
	if (strstr(at, "counters") || text_ends(at, "/vpd"))
		return false;
	/* A port's folder is its number. */
	if (!unit->task.reader.tree->live || at[strspn(at, DIGITS)] != '/')
		return true;
	return !text_starts(driver, "mlx5") && !text_equal(driver, "efa") &&
	       !text_equal(driver, "hfi1");
}

/* These files try the lock again and again, and so can starve while the probe gets its turn. */
static bool spins_on_lock(struct node_unit *unit)
{
	static const char *const files[] = {"/carrier", "/speed", "/phys_port_name", "/slaves"};

	for (size_t i = 0; i < COUNT(files); i++)
		if (is_live_read_of(unit, files[i]))
			return true;
	return false;
}

static bool is_suspect(struct node_unit *unit)
{
	return unit->running && unit->stuck + unit->locked_out >= SUSPICIOUS && may_need_lock(unit);
}

static bool probe_is_blocked(struct stalls *stalls, int64_t elapsed)
{
	struct inventory *inventory = stalls->inventory;
	bool running = false;

	if (stalls->probing && pool_take(inventory->pool, &stalls->probe, &running))
		stalls->probing = false;
	if (stalls->probing)
		return (stalls->probe_waited += running ? elapsed : 0) >= SUSPICIOUS;
	FOR_EACH_ACTIVE(inventory, unit)
	{
		if (stalls->probing || !is_suspect(unit))
			continue;
		stalls->probing = true;
		stalls->probe_waited = 0;
		pool_submit(inventory->pool, &stalls->probe);
	}
	return false;
}

static bool most_stall_together(struct inventory *inventory)
{
	const char *card = NULL;
	size_t devices = 0, stalled = 0;
	bool several_cards = false;

	FOR_EACH_ACTIVE(inventory, unit)
	{
		const char *pci;

		devices += unit->is_device && (unit->judged || unit->out);
		if (!is_suspect(unit))
			continue;
		pci = ((const struct device_unit *)unit)->result.pci;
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
	if (unit->stuck < MINUTE && is_live_read_of(unit, "/config"))
		return READ_SLOW;
	return unit->stuck >= deadline / 2 ? READ_HUNG : READ_SLOW;
}

bool stalls_follow(struct stalls *stalls, int64_t elapsed, int64_t deadline)
{
	struct inventory *inventory = stalls->inventory;
	bool changed = false, held = inventory->reader.tree->live
					     ? probe_is_blocked(stalls, elapsed)
					     : most_stall_together(inventory);

	FOR_EACH_ACTIVE(inventory, unit)
	{
		bool locked_out;
		enum read_stall stall;

		if (!unit->running || unit_has_hung(unit))
			continue;
		locked_out = (held && may_need_lock(unit)) || spins_on_lock(unit);
		charge(unit, elapsed, locked_out);
		stall = stall_of(unit, deadline, locked_out);
		if (unit->waited < deadline || (unit->hung_file[0] && stall == unit->stall))
			continue;
		unit->stall = stall;
		reader_position(&unit->task.reader, unit->hung_file, sizeof unit->hung_file);
		changed = true;
	}
	return changed;
}
