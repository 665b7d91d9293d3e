#include "source/source.h"

const struct source_output gpu_output = {0};
