/*
 * Makes OpenSM's partitions file match the leases, and has OpenSM read it. The caller holds the
 * fabric's lock from opensm_read to opensm_free. Any thread.
 */
#ifndef RIPSTOP_LEASE_OPENSM_H
#define RIPSTOP_LEASE_OPENSM_H

#include <limits.h>

#include "lease/config.h"
#include "lease/partitions.h"

/* Logs a warning. The operation goes on. */
typedef void lease_warn(const char *format, ...) PRINTF_LIKE(1, 2);

struct opensm {
	const struct opensm_config *config;
	const atomic_bool *cancel;
	lease_warn *warn;

	/* Filled in by opensm_read. */
	char path[PATH_MAX]; /* of the partitions file, with links resolved */
	struct buf text;
	struct partitions partitions;
	struct guid_map guids;
};

/* Reads both files. The caller calls opensm_free whatever the result. */
int opensm_read(struct opensm *opensm, struct error *err);
/* The same for the partitions file alone. */
int opensm_read_partitions(struct opensm *opensm, struct error *err);
/* Fails unless the GUID file lists every one of those nodes. */
int opensm_check_nodes(const struct opensm *opensm, const char *nodes, struct error *err);
/* Touches neither file nor OpenSM if both are up to date. `lock` is the fabric's open lock file. */
int opensm_apply(struct opensm *opensm, const struct lease_list *leases, int lock,
		 struct error *err);
void opensm_free(struct opensm *opensm);

#endif
