/* Reads the `enforce` key. It is not pure: it checks that the return check's program exists. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "enforce/policy.h"

static int parse_bounce(struct enforce_policy *policy, const struct yaml *node, struct error *err)
{
	static const char *const keys[] = {"count", "within", NULL};
	const struct yaml *count = yaml_get(node, "count");

	if (yaml_map(node, keys, err) < 0 ||
	    yaml_integer(count, 0, BOUNCE_COUNT_MAX, &policy->bounce_count, err) < 0)
		return -1;
	return yaml_duration(yaml_get(node, "within"), SECOND, &policy->bounce_within, err);
}

/* Without this warning, the mistake would show only when a repaired node stays out. */
static void warn_of_missing_program(const struct yaml *node, const char *program)
{
	if (strchr(program, '/') && access(program, X_OK) < 0)
		yaml_warn(
			node,
			"cannot run %s (%s), so no node would return; expected [PROGRAM, ARG, ...]",
			program, strerror(errno));
}

static int parse_return_check(struct enforce_policy *policy, const struct yaml *map,
			      struct error *err)
{
	if (yaml_strings(yaml_get(map, "return_check"), &policy->return_check, err) < 0)
		return -1;
	policy->has_return_check = policy->return_check.count > 0;
	if (policy->has_return_check && !*policy->return_check.items[0])
		return yaml_error(yaml_get(map, "return_check"), err,
				  "expected [PROGRAM, ARG, ...], saw an empty program");
	if (policy->has_return_check)
		warn_of_missing_program(yaml_get(map, "return_check"),
					policy->return_check.items[0]);
	return yaml_duration(yaml_get(map, "return_check_timeout"), SECOND,
			     &policy->return_check_timeout, err);
}

int enforce_policy_parse(struct enforce_policy *policy, const struct yaml *node, struct error *err)
{
	static const char *const keys[] = {"hold_down",	   "max_out",	   "max_out_broken",
					   "dry_run",	   "return_check", "return_check_timeout",
					   "return_probe", "bounce",	   NULL};
	const struct yaml *broken = yaml_get(node, "max_out_broken");

	*policy = (struct enforce_policy){
		.hold_down = 5 * MINUTE,
		.limits = {.max_out = BREAKER_DEFAULT_MAX_OUT, .separate = broken != NULL},
		.return_check_timeout = 30 * MINUTE,
		.bounce_count = 3,
		.bounce_within = 6 * HOUR,
	};
	if (yaml_map(node, keys, err) < 0 ||
	    yaml_duration(yaml_get(node, "hold_down"), 0, &policy->hold_down, err) < 0 ||
	    yaml_percent(yaml_get(node, "max_out"), &policy->limits.max_out, err) < 0 ||
	    yaml_percent(broken, &policy->limits.max_out_broken, err) < 0 ||
	    yaml_bool(yaml_get(node, "dry_run"), &policy->dry_run, err) < 0 ||
	    yaml_bool(yaml_get(node, "return_probe"), &policy->return_probe, err) < 0 ||
	    parse_return_check(policy, node, err) < 0)
		return -1;
	return parse_bounce(policy, yaml_get(node, "bounce"), err);
}
