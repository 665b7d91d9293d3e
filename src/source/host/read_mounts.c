/* Reads the host's mounts. */
#include "source/source.h"

const struct source_reader mounts_reader = {0};
