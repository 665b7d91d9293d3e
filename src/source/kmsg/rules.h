/* The rules about the kernel's log. Private to this folder; the caller's thread. */
#ifndef RIPSTOP_SOURCE_KMSG_RULES_H
#define RIPSTOP_SOURCE_KMSG_RULES_H

#include "inventory/history.h"
#include "source/kmsg/line.h"
#include "source/kmsg/spec.h"

/* A latch that is not critical ends once its line has not returned for this long. */
#define LATCH_QUIET HOUR

/* What the log has said about a PCI function in this boot, apart from its latches. */
struct logged_device {
	char address[PCI_SIZE];
	char uuid[GPU_UUID_SIZE];
	char serial[NAME_SIZE];
	bool resetting; /* its driver announced a reset at `reset_at` */
	int64_t reset_at;
	int recoveries; /* in a row; the last was at `recovered_at` */
	int64_t recovered_at;
	int64_t recovered_pcie_errors;
	uint64_t counted_up_to; /* the record after the last recovery; not stored */
};

struct kmsg_state {
	uint64_t next_record; /* the sequence number of the first record that is new */
	struct logged_device *logged;
	size_t logged_count;

	/* Context for messages that span several records; not stored. */
	char last_gpu[PCI_SIZE];
	bool in_fatal_report;
};

static inline struct kmsg_state *kmsg_state(const struct judge_memory *memory)
{
	return memory->states[SOURCE_KMSG];
}

/* addresses.c */
/* The RDMA device there, or NULL. */
const struct device *address_device(const struct snapshot *snapshot, const char *address);
/* Whether the spec, or the device's role, keeps that address from being judged. */
bool address_is_ignored(const struct evaluation *evaluation, const char *address);
/* Whether it has an RDMA device, had one, or should have one. */
bool address_does_rdma(const struct evaluation *evaluation, const char *address);
/* Whether it seems to be a virtual function of an adapter or of a GPU, as `kind` says. */
bool address_was_virtual(const struct evaluation *evaluation, const char *address,
			 enum pci_kind kind);

/* latches.c */
/* Reads the new records of the log, and ends the latches that have expired. */
void latches_update(struct evaluation *evaluation);
/* The latch's severity after the spec's `xids` and `sxids` are applied. It may be off. */
int latch_severity(const struct evaluation *evaluation, const struct latch *latch);
/* NULL if there is none. */
struct logged_device *logged_device_at(const struct judge_memory *memory, const char *address);
/* Completes the latches that earlier releases stored, by parsing their lines again. */
void latches_upgrade(struct judge_memory *memory);

#endif
