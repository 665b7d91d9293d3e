/* The codes of findings about the kernel's log. */
#ifndef RIPSTOP_SOURCE_KMSG_CODES_H
#define RIPSTOP_SOURCE_KMSG_CODES_H

#include "model/code.h"

/* name, severity, repair, rank, flags, action, happened */
#define KMSG_CODES(X)                                                                          \
	X(gpu_xid, CRITICAL, RESET, 260,                                                       \
	  CODE_LATCHED | CODE_ENDS_AT_REBOOT | CODE_OF_GPU | CODE_HAS_XID | CODE_IN_FORMAT_1,  \
	  "Reset the GPU or reboot; if the Xid returns, run NVIDIA's diagnostics and "         \
	  "replace the GPU.",                                                                  \
	  "had a GPU error (Xid)")                                                             \
	X(gpu_driver, CRITICAL, REBOOT, 270, CODE_LATCHED | CODE_ENDS_AT_REBOOT | CODE_OF_GPU, \
	  "Power-cycle the node; if the driver still cannot start the GPU, reseat or "         \
	  "replace it.",                                                                       \
	  "could not be started by its driver")                                                \
	X(nvswitch_error, CRITICAL, RESET, 280, CODE_LATCHED | CODE_ENDS_AT_REBOOT,            \
	  "Reset all GPUs and NVSwitches, or reboot; if the SXid returns, have the GPU "       \
	  "board serviced.",                                                                   \
	  "had an NVSwitch error (SXid)")

KMSG_CODES(CODE_DECLARE)

#endif
