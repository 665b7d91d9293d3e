/* The rules about RDMA adapters and their ports. Private to this folder; the judge's thread. */
#ifndef RIPSTOP_SOURCE_RDMA_RULES_H
#define RIPSTOP_SOURCE_RDMA_RULES_H

#include "inventory/history.h"
#include "inventory/severity.h"
#include "inventory/subjects.h"
#include "source/rdma/codes.h"

/* The ways to notice that a link dropped. Each misses some drops, and several may see one drop. */
enum detector { BY_POLL, BY_CARRIER, BY_LINK_DOWNED, BY_ETHTOOL, DETECTOR_COUNT };

/* See rules_flaps.c. */
struct flap_history {
	int running; /* at the last known reading */
	struct baseline baselines[DETECTOR_COUNT];
	struct window drops[DETECTOR_COUNT];
	bool flapping;
	int64_t worst;	    /* the most drops in one window */
	int64_t calm_since; /* the last drop or recovery */

	/* These are not stored. */
	int64_t retrained_at;	       /* the last drop or recovery, counted or not */
	int mtu, pfc;		       /* at the last known reading, plus one; 0 before that */
	int64_t setting_changed_at;    /* when either of those last changed */
	int explained[DETECTOR_COUNT]; /* drops from such changes that have yet to show */
};

/* Why a port that looks faulty is given time: see rules_settle.c. It holds for one evaluation. */
struct grace {
	bool carrier_may_return, gid_may_return, returning;
};

/* When each kind of grace ends. */
struct settling {
	int64_t carrier_deadline, gid_deadline, move_deadline, return_deadline, toggle_deadline;
	bool was_back;
};

/* What this source keeps in a port's history. */
struct port_state {
	struct flap_history flap;
	struct meter *meters;
	size_t meter_count;

	/* These are not stored. */
	int64_t counters_at; /* as in the port */
	bool fresh;	     /* its counters were read since the last evaluation */
	struct settling settling;
	struct grace grace;
};

/* The port must have a history. */
static inline struct port_state *state_of(const struct judged_port *judged)
{
	return judged->history->states[SOURCE_RDMA];
}

static inline struct grace grace_of(const struct judged_port *judged)
{
	return judged->history && !judged->dead ? state_of(judged)->grace : (struct grace){0};
}

/* A function that is lent to a pod or a guest, or is changing its driver. */
struct detached {
	const struct unserved *function;
	struct device device; /* that it would have here; the name may be a guess, or empty */
};

/* It is empty between evaluations. */
struct detached_list {
	struct detached *items;
	size_t count;
};

static inline struct detached_list *detached_of(const struct evaluation *evaluation)
{
	return evaluation->memory->states[SOURCE_RDMA];
}

/* rules_history.c */
extern const struct state_type port_state_type;
/* Notes restarted and fresh counters, and keeps the findings of briefly absent ports open. */
void ports_follow(struct evaluation *evaluation);
/* Forgets the counters' baselines. `last_seen` is when the port was last seen before that. */
void port_restart(struct port_state *state, int64_t last_seen);
void ports_reboot(struct judge_memory *memory);
void ports_clear(struct judge_memory *memory, const struct code *code, const char *subject);

/* rules_ports.c; `group` may be NULL */
/* What keeps the port from counting as good in the group, or NULL. */
const struct code *port_fault(const struct spec_group *group, const struct judged_port *judged);
/* Whether a value that decides that cannot be read. */
bool port_is_unsure(const struct spec_group *group, const struct port *port);
struct finding port_fault_finding(struct evaluation *evaluation, const struct spec_group *group,
				  const struct judged_port *judged, const struct code *fault);
/* For each value that cannot be read, keeps its finding open and may raise `unreadable`. */
void judge_port_unknowns(struct evaluation *evaluation, const struct spec_group *group,
			 const struct judged_port *judged);
void judge_port_settings(struct evaluation *evaluation, const struct spec_group *group,
			 const struct judged_port *judged);

/* rules_roce.c */
bool roce_needs_gid(const struct spec_group *group, const struct port *port);
void judge_qos(struct evaluation *evaluation, const struct spec_group *group,
	       const struct judged_port *judged, bool running);

/* rules_settle.c */
/* Sets each judged port's grace. */
void settle_ports(struct evaluation *evaluation);
/* The count of the physical link's own drops, or NULL if the port has none. */
const struct counter *phy_drops(const struct judged_port *judged);

/* rules_detached.c */
void detached_find(struct evaluation *evaluation);
bool detached_include(const struct evaluation *evaluation, const struct spec_selector *selector);
/* Adds the group's detached ports to the two counts. */
void detached_count(const struct evaluation *evaluation, const struct spec_group *group, int *good,
		    int *unsure);
void judge_detached(struct evaluation *evaluation);

/* rules_names.c */
/* Whether the selector names an absent device that could be at that address. */
bool name_may_belong_to(const struct evaluation *evaluation, const struct spec_selector *selector,
			const char *address);
/* Fills in the name, address and role of the device that the function would have. */
void unserved_as_device(const struct evaluation *evaluation, const struct unserved *function,
			struct device *device);

/* rules_adapters.c */
/* Whether it is a physical RDMA function that is neither ignored nor set aside. */
bool unserved_matters(const struct evaluation *evaluation, const struct unserved *function);
/* If exactly one unusable card could be the missing port's, adds it to the finding. */
void adapters_explain(const struct evaluation *evaluation, const struct spec_selector *selector,
		      struct finding *missing);
void judge_adapters(struct evaluation *evaluation);

void judge_devices(struct evaluation *evaluation);
void judge_groups(struct evaluation *evaluation);
void judge_cables(struct evaluation *evaluation);
void judge_flaps(struct evaluation *evaluation);
void judge_saturation(struct evaluation *evaluation); /* in rules_counters.c, as is the next */
void judge_rates(struct evaluation *evaluation);

#endif
