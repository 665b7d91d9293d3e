/*
 * The note that tells a Slurm job of its keys. It is one part of the job's AdminComment:
 *
 *   [ripstop-lease: 1234.r0 holds pkey 0x0100,0x0101 from uid 64030]
 *
 * While a job has no keys, the note says why. All but the first two calls block. Any thread.
 */
#ifndef RIPSTOP_LEASE_NOTE_H
#define RIPSTOP_LEASE_NOTE_H

#include <stdatomic.h>
#include <sys/types.h>

#include "lease/keyset.h"
#include "lease/lease.h"
#include "slurm/hook.h"

struct lease_note {
	char owner[OWNER_SIZE], kind[8], keys[1024];
	char issuer[12]; /* besides root, the uid whose MUNGE credentials the tasks trust; or "" */
};

void note_format(const struct lease *lease, enum key_kind kind, uid_t issuer, struct buf *out);
/* False if the text names no keys. */
bool note_parse(const char *text, struct lease_note *note);

/* Appends the text of the job's note; nothing if it has none. */
int note_read(const struct slurm_job *job, struct buf *text, struct error *err);
/* Replaces the note, and keeps the rest of the comment, such as the agent's note of a stall. */
int note_write(const struct slurm_job *job, const char *text, struct error *err);
/* Adds the keys that the notes of running jobs name. `cancel` may be NULL. */
int note_running_keys(const atomic_bool *cancel, struct keyset *keys, struct error *err);

#endif
