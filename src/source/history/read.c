/* The agent gives the judge the node's outages, so this source reads nothing. */
#include "source/source.h"

const struct source_reader history_reader = {0};
