/* Classifies the kernel's log lines about adapters, GPUs and PCIe links. Any thread. */
#ifndef RIPSTOP_SOURCE_KMSG_LINE_H
#define RIPSTOP_SOURCE_KMSG_LINE_H

#include "model/finding.h"

/* The address of a line that does not say which GPU it is about. */
#define SOME_GPU "gpus"

enum line_kind {
	LINE_FAULT,
	LINE_APPLICATION,   /* an Xid that a job caused; it counts only if the spec names it */
	LINE_RECOVERY,	    /* the driver reports that the device works again */
	LINE_GPU_WAS_RESET, /* Xid 154 reports that the GPU no longer needs a recovery */
	LINE_RESET_NOTICE,  /* the device is about to be reset on purpose */
	LINE_GPU_UUID,	    /* `meaning` holds the UUID */
	LINE_GPU_SERIAL,    /* `meaning` holds the serial number of the last UUID's GPU */
	LINE_GHES_SECTION,  /* starts a firmware report, which is fatal if `severity` is critical */
	LINE_GHES_DEVICE,   /* names that report's device; a fault only if the report is fatal */
	LINE_HARMLESS,
};

/* These are stored, so their values must not change. */
enum line_flag {
	LINE_BROKEN = 1,	/* see `broken` in a finding */
	LINE_OF_RESET = 2,	/* a reset or recabling causes it too, so maintenance hides it */
	LINE_OF_PROBE = 4,	/* a failed probe, or a recovery that clears only failed probes */
	LINE_IF_REPEATED = 8,	/* a warning that is critical from the second time */
	LINE_SECONDARY = 16,	/* a consequence of another fault, whose line says more */
	LINE_CUT_OFF = 32,	/* nothing at or behind the address can be reached */
	LINE_ANY_NIC = 64,	/* its driver also serves cards that have no RDMA */
	LINE_NO_RECOVERY = 128, /* its driver's recovery messages do not clear it */
};

struct kernel_line {
	enum line_kind kind;
	const struct code *code;
	enum severity severity;
	enum repair repair;
	int flags;
	int number; /* the Xid or SXid, or 0 */
	char address[PCI_SIZE];
	char meaning[96]; /* the finding's message, after its subject */
};

/* Returns false if the line is harmless, or about something that Ripstop does not judge. */
bool kernel_line_classify(const char *text, struct kernel_line *line);

#endif
