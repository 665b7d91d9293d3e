/* All that the rule knows of the node itself, as a plain value. Any thread. */
#ifndef RIPSTOP_ENFORCE_FACTS_H
#define RIPSTOP_ENFORCE_FACTS_H

#include "enforce/mark.h"
#include "model/finding.h"

#define ALIASES_SIZE (NAME_SIZE + PCI_SIZE)

struct enforce_facts {
	enum verdict verdict;
	bool has_spec;
	bool in_boot_grace;
	bool broken;	 /* by evidence that no spec, switch or job can produce */
	bool only_ports; /* every fault is one that a healthy node has while its ports come up */
	char cause[CAUSE_SIZE];	    /* "rate_low mlx5_4:1" while the verdict is not fit */
	char message[512];	    /* the same for people */
	char details[64];	    /* what follows the cause in a reason: " (Xid 79) (2 more)" */
	char aliases[ALIASES_SIZE]; /* the device and PCI address of the cause's subject */
	char boot[9];		    /* the start of the boot id, or "" */
	int64_t uptime;		    /* or UNKNOWN */

	/* The agent's to fill in. */
	bool in_maintenance;
	bool maintenance_drains;
	char maintenance_reason[64];
	int64_t journal_lost; /* when the agent last began without its stored findings; 0 if never
			       */

	/* The caller's to fill in. */
	bool hold_down_done; /* good for the whole hold-down time */
	bool checked;	     /* the return check has passed since it became good */
	bool check_failed;   /* it has run since then, and has yet to pass */
	bool oneshot;	     /* the verdict comes from no agent, and so knows nothing of the past */
	bool take_only;	     /* putting back is someone else's job */
};

struct enforce_facts enforce_facts_of(const struct judgement *judgement,
				      const struct snapshot *snapshot);
/* Fit or degraded, by a spec: the hold-down time runs. */
bool enforce_facts_good(const struct enforce_facts *facts);
/* Unfit, by a spec: the node should be out. */
bool enforce_facts_bad(const struct enforce_facts *facts);
/* Whether the rule sees no difference; `message` and `uptime` do not count. */
bool enforce_facts_equal(const struct enforce_facts *a, const struct enforce_facts *b);
/* Whether a reboot has ended this fault, as a reason gives it, of a node that went out `since`. */
bool enforce_facts_reboot_ended(const struct enforce_facts *facts, const char *fault, int64_t since,
				int64_t now);

/* Without the members that are the caller's. */
json_t *enforce_facts_to_json(const struct enforce_facts *facts);
int enforce_facts_from_json(struct enforce_facts *facts, const json_t *json, struct error *err);

#endif
