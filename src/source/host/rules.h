/* What the host's rules share. The judge's thread. */
#ifndef RIPSTOP_SOURCE_HOST_RULES_H
#define RIPSTOP_SOURCE_HOST_RULES_H

#include "judge/evaluation.h"
#include "source/host/codes.h"
#include "source/host/host.h"
#include "source/host/lockups.h"

/* A warning's latch ends after this long without a repeat. An older line is history. */
#define HOST_QUIET HOUR

/* A latch's flags. */
enum {
	HOST_LASTS = 1 << 0,  /* it does not end when quiet, even as a warning */
	HOST_BROKEN = 1 << 1, /* see `broken` in struct finding */
	HOST_MINOR = 1 << 2,  /* a disk's error that is never more than a warning */
};

struct dimm_history {
	char label[SUBJECT_SIZE];
	struct meter corrected;
	int64_t uncorrected;
};

struct fs_history {
	char disk[NAME_SIZE];
	int64_t errors;
};

/* All of it is about this boot. */
struct host_state {
	uint64_t next_record;
	uint64_t logged_corrected; /* corrected memory errors in the log */
	int64_t edac_at;	   /* when EDAC was last read, or 0 */
	struct dimm_history *dimms;
	size_t dimm_count;
	struct fs_history *file_systems;
	size_t fs_count;

	/* These connect a line to a later one, and are not stored. */
	bool ghes_uncorrected;
	char oom_job[NAME_SIZE];
	struct lockups lockups;
};

static inline struct host_state *host_state(const struct judge_memory *memory)
{
	return memory->states[SOURCE_HOST];
}

/*
 * Adds a latch like `fault`, or renews the one with its code and subject. The worse of the two
 * supplies the evidence. A disk's latch starts as SEVERITY_INFO, until host_judge_disks rates it.
 */
void host_latch(struct evaluation *evaluation, struct latch fault, const char *subject,
		const char *meaning, const char *evidence);

/* These latch what is new. The rules for memory and disks also raise what needs no latch. */
void host_judge_log(struct evaluation *evaluation);
void host_judge_memory(struct evaluation *evaluation, const struct host_reading *reading);
void host_judge_disks(struct evaluation *evaluation, const struct host_reading *reading);
/* Adds the drive's serial number and the mount above it, as far as they are known. */
void host_describe_disk(const struct evaluation *evaluation, struct finding *finding);

#endif
