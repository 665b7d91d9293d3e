/* Everything that enforcement knows about the node itself, as a plain value. Any thread. */
#ifndef RIPSTOP_ENFORCE_FACTS_H
#define RIPSTOP_ENFORCE_FACTS_H

#include "enforce/mark.h"
#include "model/finding.h"

#define ALIASES_SIZE (NAME_SIZE + PCI_SIZE)

struct enforce_facts {
	enum verdict verdict;
	bool has_spec;
	bool in_boot_grace;
	bool incomplete; /* a source is pending, so the node must not return yet */
	bool broken;	 /* by evidence that no spec, switch or job can produce */
	bool only_ports; /* every fault is one that a healthy node has while its ports come up */
	char cause[CAUSE_SIZE];	    /* "rate_low mlx5_4:1" while the verdict is not fit */
	char message[512];	    /* the same as a sentence */
	char details[64];	    /* what follows the cause in a reason: " (Xid 79) (2 more)" */
	char aliases[ALIASES_SIZE]; /* the device and PCI address of the cause's subject */
	char boot[9];		    /* the start of the boot id, or "" */
	int64_t uptime;		    /* or UNKNOWN */

	/* Filled in by the agent. */
	bool in_maintenance;
	bool maintenance_drains;
	char maintenance_reason[64];
	int64_t journal_lost;  /* when the agent last started without stored findings, or 0 */
	int64_t agent_started; /* tells one run of the agent from the next */
	bool unstored; /* only for the gate: the agent has events that are not on disk yet */

	/* Filled in by the caller of a pass. */
	bool hold_down_done; /* good for the whole hold-down time */
	bool checked;	     /* the return check has passed since it became good */
	bool check_failed;   /* it has run since then, and has not passed yet */
	bool links_unproven; /* see unproven.h */
	bool probe_due;	     /* it is unfit, and should be probed to see whether it still is */
	bool oneshot;	     /* the verdict is from one reading, with no agent and no history */
	bool take_only;	     /* never return the node: the agent or a later gate does that */
};

struct enforce_facts enforce_facts_of(const struct judgement *judgement,
				      const struct snapshot *snapshot);
/* Fit or degraded, by a spec: the hold-down time runs. */
bool enforce_facts_good(const struct enforce_facts *facts);
/* Unfit, by a spec: the node should be out. */
bool enforce_facts_bad(const struct enforce_facts *facts);
/* Compares the members that affect a decision, which `message` and `uptime` do not. */
bool enforce_facts_equal(const struct enforce_facts *a, const struct enforce_facts *b);
/* Whether a reboot after `since` has ended the fault, which is given as in a reason. */
bool enforce_facts_reboot_ended(const struct enforce_facts *facts, const char *fault, int64_t since,
				int64_t now);

/* Leaves out the members that the caller of a pass fills in. */
json_t *enforce_facts_to_json(const struct enforce_facts *facts);
int enforce_facts_from_json(struct enforce_facts *facts, const json_t *json, struct error *err);

#endif
