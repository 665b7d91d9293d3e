/* Finds the history of a port or a PCI function. The judge's thread. */
#ifndef RIPSTOP_INVENTORY_HISTORY_H
#define RIPSTOP_INVENTORY_HISTORY_H

#include "inventory/inventory.h"

extern const struct state_type histories_type;

/* Gives each judged port and PCI function its history. Only the inventory calls it. */
void history_follow(struct evaluation *evaluation);
/* For a reboot, which restarts the functions' counters and may change their addresses. */
void history_forget_functions(struct judge_memory *memory);

/* The port last seen under that device name or address, if it is gone. `port` may be UNKNOWN. */
const struct port_history *history_of_absent(const struct judge_memory *memory, const char *name,
					     int port);
/* Whether a port that is gone left only lately, and no other card has taken its place. */
bool history_may_return(const struct evaluation *evaluation, const struct port_history *history);
/* Whether they are the same port of the same card. */
bool history_is_of(const struct port_history *history, const struct judged_port *judged);
/* For a function of the snapshot. NULL in a one-shot check. */
struct function_history *history_of_function(const struct evaluation *evaluation,
					     const struct pci_function *function);

/*
 * The GPUs and judged ports that were at or behind an address earlier in this boot, and are gone.
 */
struct vanished {
	bool gpu, port;
	const struct spec_group *group; /* the most severe of those ports' groups, or NULL */
};

struct vanished vanished_behind(const struct evaluation *evaluation, const char *address);

#endif
