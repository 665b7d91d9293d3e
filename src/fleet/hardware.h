/* What the page of a check shows of a node's ports and GPUs. Pure. Any thread. */
#ifndef RIPSTOP_FLEET_HARDWARE_H
#define RIPSTOP_FLEET_HARDWARE_H

#include "base/json.h"

/*
 * Takes an agent's verdict, which may be NULL, and gives {"rails", "ports", "gpus"}. Their items
 * are lists, as the names of members would double the size of a large fleet's page. NULL without
 * memory.
 */
json_t *hardware_of(const json_t *verdict);

#endif
