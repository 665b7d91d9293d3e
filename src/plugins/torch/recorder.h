/*
 * Reads one of PyTorch's flight recorders, which are rings of the latest collectives. There is one
 * for gloo and one for NCCL. One thread at a time for each.
 */
#ifndef RIPSTOP_PLUGINS_TORCH_RECORDER_H
#define RIPSTOP_PLUGINS_TORCH_RECORDER_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

#define RECORDER_UNKNOWN "this PyTorch's flight recorder has entries that Ripstop does not know"

struct recorder {
	pid_t pid;
	uintptr_t address;
	uint64_t capacity;
	/* As of the last recorder_refresh. */
	uintptr_t entries;
	size_t entry_size;
	uint64_t next, next_slot, next_id;
	/* The entries with lower ids are whole. */
	uint64_t written;
};

struct record {
	char group[64];
	char name[64]; /* "gloo:all_reduce", "nccl:send 0->1" */
	uint64_t seq;
	bool is_message; /* a send, a receive, or a batch of them */
	int64_t count;	 /* of elements in its inputs, or -1 */
	const char *type;
	int64_t enqueued_ns;
	bool has_event; /* NCCL's watchdog follows it */
	bool retired;	/* it has completed or failed */
};

enum record_state {
	RECORD_READ,
	RECORD_GONE,	/* it has been overwritten */
	RECORD_BUSY,	/* try again after the next refresh */
	RECORD_STRANGE, /* its layout is not one that we know */
};

/* Finds the recorder in a loaded library whose file name matches one of the NULL-ended patterns. */
int recorder_find(struct recorder *recorder, const char *const *libraries, struct error *err);
/* Fails if the recorder's layout is not one that we know. */
int recorder_refresh(struct recorder *recorder, struct error *err);
enum record_state recorder_read(const struct recorder *recorder, uint64_t id,
				struct record *record);

#endif
