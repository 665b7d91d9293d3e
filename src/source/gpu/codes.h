/* The codes of findings about what NVML says of a GPU. */
#ifndef RIPSTOP_SOURCE_GPU_CODES_H
#define RIPSTOP_SOURCE_GPU_CODES_H

#include "model/code.h"

/* A maintenance keeps the agent out of the reset's way. Without -i, every GPU would be reset. */
#define RESET_GPU(address) \
	"reset it during a ripstop maintenance, with nvidia-smi -r -i " address ", or reboot."
#define ACTION_RESET_GPU(address) "End the GPU's jobs and " RESET_GPU(address)

/* name, severity, repair, rank, flags, action, happened */
#define GPU_CODES(X)                                                                                        \
	X(gpu_remap, CRITICAL, REPLACE, 161, CODE_OF_GPU,                                                   \
	  "Run NVIDIA's field diagnostics, and replace the GPU.", "had faulty GPU memory")                  \
	X(gpu_ecc, CRITICAL, RESET, 162, CODE_OF_GPU,                                                       \
	  "Reset the GPU during a ripstop maintenance, or reboot; if the errors return, replace the GPU.",  \
	  "had GPU memory errors")                                                                          \
	X(gpu_needs_reset, CRITICAL, RESET, 163, CODE_OF_GPU, ACTION_RESET_GPU("ADDRESS"),                  \
	  "came to need a reset")                                                                           \
	X(nvlink_down, CRITICAL, RESET, 164, CODE_OF_GPU | CODE_NEEDS_SPEC,                                 \
	  "Reset all GPUs and NVSwitches, or reboot; if the link stays down, have the GPU board serviced.", \
	  "lost an NVLink")                                                                                 \
	X(nvlink_errors, WARNING, RESET, 165,                                                               \
	  CODE_OF_GPU | CODE_NEEDS_SPEC | CODE_LATCHED | CODE_ENDS_AT_REBOOT,                               \
	  "Reset the GPU to train its links again; if the errors return, have the GPU board serviced.",     \
	  "had NVLink errors")                                                                              \
	X(gpu_fabric, CRITICAL, FABRIC, 166, CODE_OF_GPU | CODE_NEEDS_SPEC,                                 \
	  "Check the fabric manager and its log, and the NVSwitches; then reset the GPU.",                  \
	  "had a fault in its NVLink fabric")                                                               \
	X(gpu_throttled, CRITICAL, RESEAT, 167, CODE_OF_GPU | CODE_LATCHED | CODE_ENDS_AT_REBOOT,           \
	  "Check the node's power supplies, their cables and its cooling; the BMC's log may say which.",    \
	  "was slowed down")                                                                                \
	X(gpu_temperature, WARNING, RESEAT, 168, 0,                                                         \
	  "Check the node's fans or coolant; if one GPU alone is hot, have its heat sink reseated.",        \
	  NULL)                                                                                             \
	X(gpu_mismatch, WARNING, CONFIGURE, 169, CODE_NEEDS_SPEC | CODE_IN_ROWS,                            \
	  "Give the GPU what the spec asks for, or change the spec's gpus.", NULL)

GPU_CODES(CODE_DECLARE)

#endif
