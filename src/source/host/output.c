/* How the host is shown. */
#include "source/source.h"

const struct source_output host_output = {0};
