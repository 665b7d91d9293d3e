/* A report is shown only through its findings. */
#include "source/source.h"

const struct source_output report_output = {0};
