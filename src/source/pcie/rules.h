/* The rules about PCIe links, settings, errors and GPUs. Private to this folder; the judge's
 * thread. */
#ifndef RIPSTOP_SOURCE_PCIE_RULES_H
#define RIPSTOP_SOURCE_PCIE_RULES_H

#include "inventory/history.h"
#include "inventory/severity.h"
#include "inventory/subjects.h"
#include "source/pcie/codes.h"

void judge_pcie_links(struct evaluation *evaluation);
void judge_pcie_settings(struct evaluation *evaluation);
void judge_gpus(struct evaluation *evaluation);

extern const struct state_type aer_history_type;
void judge_pcie_errors(struct evaluation *evaluation);
void clear_pcie_errors(struct judge_memory *memory, const struct code *code, const char *subject);

#endif
