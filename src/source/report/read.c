/* Reports arrive through the agent's API, so this source reads nothing. */
#include "source/source.h"

const struct source_reader report_reader = {0};
