/* What `spec learn` writes about the GPUs on the bus: `gpus` and `acs`. Any thread. */
#ifndef RIPSTOP_SOURCE_PCIE_LEARN_H
#define RIPSTOP_SOURCE_PCIE_LEARN_H

#include "spec/learn.h"

void pcie_learn(struct learner *learner);

#endif
