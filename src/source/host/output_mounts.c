/* How mounts are shown. */
#include "source/source.h"

const struct source_output mounts_output = {0};
