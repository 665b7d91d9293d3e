#include "source/source.h"

const struct source_reader gpu_reader = {0};
