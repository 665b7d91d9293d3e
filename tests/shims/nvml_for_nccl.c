/* As much of NVML as NCCL needs to believe in one GPU. */
#include <stdio.h>

#define NOT_SUPPORTED 3
#define DEFINE(name, ...)      \
	int name(__VA_ARGS__); \
	int name(__VA_ARGS__)
/* clang-format off */
#define ANSWER(name, status) DEFINE(name, void) { return status; }

ANSWER(nvmlInit, 0)
ANSWER(nvmlShutdown, 0)
ANSWER(nvmlDeviceGetNvLinkState, NOT_SUPPORTED)
ANSWER(nvmlDeviceGetNvLinkCapability, NOT_SUPPORTED)
ANSWER(nvmlDeviceGetFieldValues, NOT_SUPPORTED)
DEFINE(nvmlDeviceGetCount, unsigned *count) { *count = 1; return 0; }
DEFINE(nvmlDeviceGetHandleByIndex, unsigned index, void **gpu) { *gpu = stdin; return 0; }
DEFINE(nvmlDeviceGetHandleByPciBusId, const char *address, void **gpu) { *gpu = stdin; return 0; }
DEFINE(nvmlDeviceGetIndex, void *gpu, unsigned *index) { *index = 0; return 0; }
DEFINE(nvmlDeviceGetName, void *gpu, char *name, unsigned size) { return snprintf(name, size, "GPU") < 0; }
DEFINE(nvmlDeviceGetP2PStatus, void *a, void *b, int kind, int *status) { *status = 0; return 0; }
DEFINE(nvmlDeviceGetCudaComputeCapability, void *gpu, int *major, int *minor)
{
	*major = 8;
	*minor = 0;
	return 0;
}
/* clang-format on */

const char *nvmlErrorString(int status);
const char *nvmlErrorString(int status)
{
	return "not supported";
}
