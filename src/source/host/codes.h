/* The codes of findings about the host: its memory, CPUs, disks, kernel and mounts. */
#ifndef RIPSTOP_SOURCE_HOST_CODES_H
#define RIPSTOP_SOURCE_HOST_CODES_H

#include "model/code.h"

/* name, severity, repair, rank, flags, action, happened */
#define HOST_CODES(X)                                                                           \
	X(disk_errors, CRITICAL, REPLACE, 400, CODE_LATCHED | CODE_ENDS_AT_REBOOT,              \
	  "Read the kernel log and the disk's SMART data, then replace the disk.",              \
	  "had disk errors")                                                                    \
	X(memory_low, CRITICAL, RESEAT, 410, CODE_NEEDS_SPEC,                                   \
	  "Find the missing DIMM in the BMC's log, and reseat or replace it.", NULL)            \
	X(memory_errors, CRITICAL, REPLACE, 420, CODE_LATCHED | CODE_ENDS_AT_REBOOT,            \
	  "Replace the DIMM.", "had memory errors")                                             \
	X(cpu_missing, CRITICAL, CONFIGURE, 430, CODE_NEEDS_SPEC,                               \
	  "Bring the CPUs online, or check SMT and the cores in the BIOS.", NULL)               \
	X(kernel_lockup, CRITICAL, REBOOT, 440, CODE_LATCHED | CODE_ENDS_AT_REBOOT,             \
	  "Save the kernel log, then reboot.", "had a kernel lockup")                           \
	X(kernel_mismatch, WARNING, CONFIGURE, 450, CODE_NEEDS_SPEC, "Boot an allowed kernel.", \
	  NULL)                                                                                 \
	X(clock_unsynchronised, WARNING, CONFIGURE, 460, CODE_NEEDS_SPEC,                       \
	  "Check the time service and its servers, as with chronyc tracking.", NULL)

#define MOUNT_CODES(X)                                                                                \
	X(mount_missing, CRITICAL, CONFIGURE, 360,                                                    \
	  CODE_NEEDS_SPEC | CODE_OF_MOUNT | CODE_FROM_SWITCH | CODE_FROM_BOOT,                        \
	  "Mount it; if that fails, check its server or its disk.", "was not mounted")                \
	X(mount_unresponsive, CRITICAL, FABRIC, 370,                                                  \
	  CODE_NEEDS_SPEC | CODE_OF_MOUNT | CODE_FROM_SWITCH,                                         \
	  "Check the file server and the network to it; if other nodes reach it, remount or reboot.", \
	  "stopped answering")                                                                        \
	X(mount_read_only, CRITICAL, CONFIGURE, 380,                                                  \
	  CODE_NEEDS_SPEC | CODE_OF_MOUNT | CODE_FROM_SWITCH,                                         \
	  "Read the kernel log for the cause, repair the file system, and mount it writable.",        \
	  "could not be written")                                                                     \
	X(disk_full, WARNING, CONFIGURE, 390, CODE_NEEDS_SPEC | CODE_OF_MOUNT,                        \
	  "Remove what earlier jobs left there.", "was full")

HOST_CODES(CODE_DECLARE)
MOUNT_CODES(CODE_DECLARE)

#endif
