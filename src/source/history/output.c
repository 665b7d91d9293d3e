/* GET /v1/history shows the outages, so this source has only its findings. */
#include "source/source.h"

const struct source_output history_output = {0};
