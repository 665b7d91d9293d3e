/*
 * What the rules of several sources need to know about the node: which ports are judged, their
 * groups and spares, and the history of each port and PCI function. The judge's thread.
 */
#ifndef RIPSTOP_INVENTORY_INVENTORY_H
#define RIPSTOP_INVENTORY_INVENTORY_H

#include "judge/evaluation.h"
#include "model/topology.h"

/* A port of one card. It follows the card's serial number through renames and changes of slot. */
struct port_history {
	char device[NAME_SIZE];
	int number;
	char pci[PCI_SIZE];
	char serial[NAME_SIZE];
	char guid[GUID_SIZE];
	char netdev[NETDEV_SIZE];
	char group[NAME_SIZE];
	struct far_end far_end;
	char jobs[512];
	int64_t jobs_at;
	int64_t seen_at;
	bool present; /* in the last snapshot */
	bool claimed; /* by a judged port of this evaluation; not stored */

	/* If either changes, the port's counters have restarted. */
	uint64_t generation;
	int member_count;

	void *states[SOURCE_COUNT]; /* see `port_state` in struct source_rules */
};

/* A GPU, adapter or bridge that has been seen in this boot. */
struct function_history {
	char address[PCI_SIZE];
	char parent[PCI_SIZE]; /* the bridge above it, if any */
	bool is_gpu;
	/* Fatal PCIe errors that its card recovered from. Not stored: a `prepare` hook sets it. */
	int64_t recovered_errors;

	void *states[SOURCE_COUNT]; /* see `function_state` in struct source_rules */
};

struct histories {
	struct port_history *ports;
	size_t port_count;
	struct function_history *functions;
	size_t function_count;
};

static inline struct histories *histories_of(const struct judge_memory *memory)
{
	return memory->states[INVENTORY];
}

struct judged_port {
	const struct device *device;
	const struct port *port;
	const struct pci_function *function; /* NULL if it has none */
	const struct spec_group *group;	     /* NULL if it is in none */
	bool named;			     /* its group names it, and so needs it to be up */
	bool dead;     /* its device does not answer, so its values are stale */
	bool replaced; /* it is bad, and a spare of its group covers for it */

	/* NULL in a one-shot check, and while the list of devices cannot be read. */
	struct port_history *history;
	bool restarted;		 /* its counters have started anew, as after a driver reload */
	int64_t previously_seen; /* the history's `seen_at` before this evaluation */
};

/* It lasts for one evaluation. */
struct judged_node {
	struct judged_port *ports; /* in the snapshot's order */
	size_t port_count;
	int *spares; /* for each group, its good ports beyond `count` */
	/* A cache for evaluation_adapter, by PCI function. It is filled once `paired` is set. */
	const struct device **adapters;
	bool paired;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `name` */
#define FOR_EACH_JUDGED_PORT(evaluation, name)                     \
	for (struct judged_port *name = (evaluation)->node->ports; \
	     (name) < (evaluation)->node->ports + (evaluation)->node->port_count; (name)++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Whether the function is a GPU or a judged port, or a bridge above one. */
bool evaluation_relies_on(const struct evaluation *evaluation, const struct pci_function *function);
/* A cached gpu_adapter. */
const struct device *evaluation_adapter(struct evaluation *evaluation,
					const struct pci_function *gpu);
/* The group whose settings the port's card must have. NULL for a down port that is not named. */
const struct spec_group *port_demands(const struct judged_port *judged);

#endif
