/*
 * The fault campaign: simulates days of faults and harmless events for the real judge. Main thread.
 */
#ifndef RIPSTOP_TESTS_CAMPAIGN_H
#define RIPSTOP_TESTS_CAMPAIGN_H

#include "tests/campaign/rig.h"

struct campaign {
	struct rig *rig;
	struct rig *healthy; /* never changed; a repair copies its values */
	uint64_t seed;
	int64_t elapsed;
	uint64_t sweeps;

	/* The current episode. Any warning or worse that it does not explain is a false finding. */
	const char *episode;
	int device;		    /* the compute adapter that it is about */
	const struct code *code;    /* the fault's finding; NULL without a fault */
	char subject[SUBJECT_SIZE]; /* set by the fault as it begins */
	bool in_transit;	    /* ports really are down or gone, as while a node boots */
	const struct code *warned;  /* a harmless event's true warning; NULL if it has none */
	const char *drip;	    /* a counter of that adapter that keeps growing */
	double drip_per_second, dripped;

	bool was_false; /* at the last sweep, so that one mistake counts once */
	unsigned false_warnings, false_unfits;
};

enum cure { BY_ITSELF, BY_CLEAR, BY_REBOOT, BY_NEW_CARD };

struct fault {
	const char *name;
	void (*begin)(struct campaign *campaign);
	const struct code *code;
	enum severity severity;
	int64_t deadline; /* to catch it, from the end of `begin` */
	enum cure cure;
	int64_t lingers; /* how long after the repair its finding may stay */
};

struct harmless {
	const char *name;
	void (*happen)(struct campaign *campaign);
	bool any_time; /* also in the middle of a fault */
};

/* Both end with {0}. */
extern const struct fault faults[];
extern const struct harmless harmless_events[];

/* From 0 to `bound` - 1. */
int64_t draw(struct campaign *campaign, int64_t bound);
/* Lets that much time pass, with a sweep each `step`, and checks every judgement. */
void play(struct campaign *campaign, int64_t duration, int64_t step);
/* The episode's rail: `part` is its address after the rail's digit, such as "4:00.0". */
struct pci_function *rail_pci(struct campaign *campaign, const char *part);
/* A drop of the episode's link. With a length of 0, it is over before the next poll. */
void drop_link(struct campaign *campaign, int64_t duration);
void reboot_node(struct campaign *campaign);

/* The harmless events of lent.c. */
void lend_card(struct campaign *campaign);
void lend_netdev(struct campaign *campaign);
void hold_rtnl_lock(struct campaign *campaign);

#endif
