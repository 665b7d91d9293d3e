/* Judges the host's memory, CPUs, disks, kernel and clock. */
#include "source/source.h"

const struct source_rules host_rules = {0};
