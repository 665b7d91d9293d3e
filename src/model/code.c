#include "model/code.h"

const char *const severity_names[] = {"info", "warning", "critical", NULL};
const char *const repair_names[] = {"configure", "reset",  "reboot", "reseat",
				    "replace",	 "fabric", NULL};

SHARED_CODES(CODE_DEFINE)
const struct code *const shared_codes[] = {SHARED_CODES(CODE_ENTRY) NULL};
