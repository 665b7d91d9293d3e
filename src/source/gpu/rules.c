#include "source/source.h"

const struct source_rules gpu_rules = {0};
