/*
 * A finding's code. One row says all about it, and a code is a pointer to its row. Each source has
 * its rows in its codes.h; those that several sources raise are below. Any thread.
 */
#ifndef RIPSTOP_MODEL_CODE_H
#define RIPSTOP_MODEL_CODE_H

#include <stddef.h>

enum severity { SEVERITY_INFO, SEVERITY_WARNING, SEVERITY_CRITICAL };
extern const char *const severity_names[]; /* NULL-terminated, as are the other lists of names */

/* The first thing to try, for a site's automation. A finding's `action` says it in words. */
enum repair {
	REPAIR_CONFIGURE,
	REPAIR_RESET,
	REPAIR_REBOOT,
	REPAIR_RESEAT,
	REPAIR_REPLACE,
	REPAIR_FABRIC
};
extern const char *const repair_names[];

enum code_flag {
	/* How long it lasts. */
	CODE_LATCHED = 1 << 0, /* it can stay open when a single reading would not show it */
	CODE_ENDS_AT_REBOOT = 1 << 1,
	CODE_ENDS_WHEN_CALM = 1 << 2, /* it ends once the link has stayed up for a while */

	/* What else can cause it. */
	CODE_FROM_SWITCH = 1 << 3, /* a switch or a server can give it to many nodes at once */
	CODE_FROM_BOOT = 1 << 4,   /* a healthy node has it while its ports and mounts come up */

	/* What it is about. */
	CODE_OF_PORT = 1 << 5, /* the present state or a setting of a port that exists */
	CODE_OF_GROUP =
		1 << 6,	       /* its subject is a group; `device` is set if one port is to blame */
	CODE_OF_PCIE = 1 << 7, /* a value of a PCI function */
	CODE_OF_GPU = 1 << 8,  /* a GPU, and so it can stop any job on the node */
	CODE_OF_MOUNT = 1 << 16, /* a mount of the spec, which can stop any job too */

	/* What it does to traffic. */
	CODE_LINK_LOST = 1 << 9,     /* the port's whole link is, or was, lost */
	CODE_CUTS_TRAFFIC = 1 << 10, /* it can be why a job's transfers failed */

	CODE_NEEDS_SPEC = 1 << 11,  /* only a spec raises it; a bad spec keeps it open */
	CODE_HAS_XID = 1 << 12,	    /* a drain's reason gives its Xid, and prefers it to others */
	CODE_IN_ROWS = 1 << 13,	    /* one cause gives dozens, so each is printed on one line */
	CODE_IN_FORMAT_1 = 1 << 14, /* the first release knows it; never for a new code */
	CODE_HIDES_PART = 1 << 15,  /* `spec learn` would miss a part, so it warns even of info */
};

struct code {
	const char *name;
	enum severity severity; /* a rule or the spec may choose another */
	enum repair repair;
	int rank; /* among a subject's findings of one severity, the lowest rank is shown first */
	unsigned flags;
	const char *action;   /* what to do, as a sentence */
	const char *happened; /* for `explain`, after the subject: "went down"; may be NULL */
};

/*
 * A table of codes is a macro that applies its argument to each row. These three turn it into the
 * declarations of code_NAME, their definitions, and the entries of a list. A row that lacks a
 * column does not compile.
 */
#define CODE_DECLARE(name, ...) extern const struct code code_##name;
#define CODE_DEFINE(name, severity, repair, rank, flags, action, happened) \
	const struct code code_##name = {                                  \
		#name, SEVERITY_##severity, REPAIR_##repair, rank, flags, action, happened};
#define CODE_ENTRY(name, ...) &code_##name,

#define ACTION_RESEAT_CARD \
	"Reseat the card or its riser; if the link stays so after a power cycle, replace it."

/* name, severity, repair, rank, flags, action, happened */
#define SHARED_CODES(X)                                                                            \
	X(port_count, CRITICAL, RESEAT, 20,                                                        \
	  CODE_FROM_SWITCH | CODE_FROM_BOOT | CODE_OF_GROUP | CODE_LINK_LOST | CODE_CUTS_TRAFFIC | \
		  CODE_IN_FORMAT_1,                                                                \
	  "Repair the listed ports, or lower the group's count.", "had too few good ports")        \
	X(pcie_speed, CRITICAL, RESEAT, 130, CODE_OF_PCIE | CODE_IN_FORMAT_1, ACTION_RESEAT_CARD,  \
	  "had its PCIe link slow down")                                                           \
	X(pcie_errors, CRITICAL, RESEAT, 150,                                                      \
	  CODE_LATCHED | CODE_ENDS_AT_REBOOT | CODE_OF_PCIE | CODE_IN_FORMAT_1,                    \
	  "Reseat the card or its riser; if the errors return, replace it.", "had PCIe errors")    \
	X(gpu_missing, CRITICAL, REBOOT, 160, CODE_OF_PCIE | CODE_OF_GPU | CODE_IN_FORMAT_1,       \
	  "Power-cycle the node; if the GPU stays away, replace it.", "fell off the bus")          \
	X(device_unresponsive, CRITICAL, REBOOT, 240, CODE_IN_FORMAT_1,                            \
	  "Read the kernel log, then power-cycle the node; if it returns, replace the "            \
	  "card.",                                                                                 \
	  "stopped answering")                                                                     \
	X(kernel_error, CRITICAL, REBOOT, 250,                                                     \
	  CODE_LATCHED | CODE_ENDS_AT_REBOOT | CODE_IN_FORMAT_1,                                   \
	  "Power-cycle the node; if the error returns, replace the adapter.",                      \
	  "had an error in the kernel log")                                                        \
	X(journal_damaged, WARNING, CONFIGURE, 310, 0,                                             \
	  "Check the state folder's disk and the node's hardware, then run ripstop clear "         \
	  "journal_damaged.",                                                                      \
	  NULL)                                                                                    \
	X(unreadable, WARNING, CONFIGURE, 340, CODE_IN_ROWS | CODE_IN_FORMAT_1,                    \
	  "Check the driver, or take the value out of the spec.", NULL)

SHARED_CODES(CODE_DECLARE)
extern const struct code *const shared_codes[]; /* NULL-terminated */

enum { MOST_CODES = 127 };

/* These two look through every source's table, and so are defined in source/schemas.c. */
/* NULL if this release has no such code. */
const struct code *code_find(const char *name);
/* Fills in the names of all codes, and a NULL after them. */
void code_list_names(const char *names[MOST_CODES + 1]);

#endif
