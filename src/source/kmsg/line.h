/* What a line of the kernel's log says about an adapter, a GPU or a PCIe link. Any thread. */
#ifndef RIPSTOP_SOURCE_KMSG_LINE_H
#define RIPSTOP_SOURCE_KMSG_LINE_H

#include "model/finding.h"

/* Stands in for the address of a line that names no GPU. */
#define SOME_GPU "gpus"

enum line_kind {
	LINE_FAULT,
	LINE_APPLICATION,   /* an Xid of a job's own, which counts only if the spec names it */
	LINE_RECOVERY,	    /* the driver has the device working again */
	LINE_GPU_WAS_RESET, /* Xid 154 says that the GPU needs no recovery any more */
	LINE_RESET_NOTICE,  /* the device is about to be reset on purpose */
	LINE_GPU_UUID,	    /* in `meaning` */
	LINE_GPU_SERIAL,    /* in `meaning`; of the GPU whose UUID came just before */
	LINE_GHES_SECTION,  /* starts a firmware report, which is fatal if `severity` is critical */
	LINE_GHES_DEVICE,   /* the fault of that report, if it was fatal */
	LINE_HARMLESS,
};

/* These are stored, so their values must not change. */
enum line_flag {
	LINE_BROKEN = 1,   /* see `broken` in a finding */
	LINE_OF_RESET = 2, /* a reset or recabling causes it too, so planned work excuses it */
	LINE_OF_PROBE = 4, /* a fault of the driver's start, or a recovery that ends only those */
	LINE_IF_REPEATED = 8,	/* a warning that is critical from the second time */
	LINE_SECONDARY = 16,	/* it follows from another fault, whose line says more */
	LINE_CUT_OFF = 32,	/* nothing at or behind the address can be reached */
	LINE_ANY_NIC = 64,	/* its driver also serves cards that have no RDMA */
	LINE_NO_RECOVERY = 128, /* no recovery that its driver logs ends it */
};

struct kernel_line {
	enum line_kind kind;
	const struct code *code;
	enum severity severity;
	enum repair repair;
	int flags;
	int number; /* the Xid or SXid, or 0 */
	char address[PCI_SIZE];
	char meaning[96]; /* follows the subject */
};

/* False for a line that is harmless, or about nothing that Ripstop judges. */
bool kernel_line_classify(const char *text, struct kernel_line *line);

#endif
