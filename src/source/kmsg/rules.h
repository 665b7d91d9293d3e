/* The rules about the kernel's log. Private to this folder; the caller's thread. */
#ifndef RIPSTOP_SOURCE_KMSG_RULES_H
#define RIPSTOP_SOURCE_KMSG_RULES_H

#include "judge/evaluation.h"
#include "source/kmsg/line.h"
#include "source/kmsg/spec.h"

/* What is less than critical clears once the kernel has not said it again for this long. */
#define LATCH_QUIET HOUR

/* kernel_addresses.c: the RDMA device there, or NULL. */
const struct device *address_device(const struct snapshot *snapshot, const char *address);
/* Whether the spec, or the device's role, keeps that address from being judged. */
bool address_is_ignored(const struct evaluation *evaluation, const char *address);
/* Whether it has an RDMA device, had one, or should have one. */
bool address_does_rdma(const struct evaluation *evaluation, const char *address);
/* Whether it seems to be a virtual function of an adapter or of a GPU, as `kind` says. */
bool address_was_virtual(const struct evaluation *evaluation, const char *address,
			 enum pci_kind kind);

/* Below, `memory` is the evaluation's own or, in one look, an empty one that lasts for that look.
 */

/* kernel_latches.c: brings the latches up to date. `log` may be NULL. */
void latches_update(struct evaluation *evaluation, struct judge_memory *memory,
		    const struct kernel_log *log);
/* The latch's severity once the spec's `xids` and `sxids` have had their say, or XID_OFF. */
int latch_severity(const struct evaluation *evaluation, const struct latch *latch);
/* NULL if the log has told nothing about that address that outlasts a latch. */
struct logged_device *logged_device_at(const struct judge_memory *memory, const char *address);
/* Completes the latches that the first release stored, from their lines. */
void latches_upgrade(struct judge_memory *memory);

/* kernel.c: raises the latches' findings, and gives all findings what the log says of their GPU. */
void judge_latches(struct evaluation *evaluation, const struct judge_memory *memory);

#endif
