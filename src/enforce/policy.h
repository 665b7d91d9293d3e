/* The `enforce` key of the agent's config file. Any thread. */
#ifndef RIPSTOP_ENFORCE_POLICY_H
#define RIPSTOP_ENFORCE_POLICY_H

#include "base/json.h"
#include "base/yaml.h"
#include "enforce/breaker.h"

#define BOUNCE_COUNT_MAX 32

struct enforce_policy {
	int64_t hold_down;
	struct breaker_limits limits;
	bool dry_run;
	bool has_return_check;
	struct strlist return_check; /* empty in a policy that came from JSON */
	int64_t return_check_timeout;
	bool return_probe; /* a node that was out for a link must carry traffic before it returns */
	int64_t bounce_count; /* this many outages latch the node; 0 for never */
	int64_t bounce_within;
};

/* `node` may be NULL, which gives the defaults. Free the policy after a failure too. */
int enforce_policy_parse(struct enforce_policy *policy, const struct yaml *node, struct error *err);
void enforce_policy_free(struct enforce_policy *policy);

/* For the gate. It runs as root, so it is told whether there is a check but not which program. */
json_t *enforce_policy_to_json(const struct enforce_policy *policy);
/* Applies the JSON's settings, except that they cannot end a dry run or remove a return check. */
void enforce_policy_merge_json(struct enforce_policy *policy, const json_t *json);

#endif
