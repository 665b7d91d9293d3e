/* The helper process that loads NVML. Its answer is described in parts.h. */
#ifndef RIPSTOP_SOURCE_GPU_READ_HELPER_H
#define RIPSTOP_SOURCE_GPU_READ_HELPER_H

#include "reader/helper.h"

/* The library that RIPSTOP_NVML_LIBRARY names in place of the driver's, or NULL. Any thread. */
const char *gpu_library_override(void);
/* The source's `helper` hook. */
int gpu_helper(const struct helper *helper, struct error *err);

#endif
