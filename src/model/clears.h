/* How a finding clears, for people. Any thread. */
#ifndef RIPSTOP_MODEL_CLEARS_H
#define RIPSTOP_MODEL_CLEARS_H

#include "model/finding.h"

struct clears_text {
	char text[1024];
};

/* Its `clears`, which has no room for a command's arguments, with those that can be pasted. */
struct clears_text finding_clears(const struct finding *finding);

#endif
