/* The kernel's log is shown only through its findings. */
#include "source/source.h"

const struct source_output kmsg_output = {0};
