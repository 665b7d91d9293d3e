#include "enforce/policy.h"

void enforce_policy_free(struct enforce_policy *policy)
{
	strlist_free(&policy->return_check);
}

json_t *enforce_policy_to_json(const struct enforce_policy *policy)
{
	const struct breaker_limits *limits = &policy->limits;

	return json_pack("{s:I, s:f, s:o, s:b, s:b, s:I, s:I}", "hold_down_ms",
			 (json_int_t)policy->hold_down, "max_out", limits->max_out,
			 "max_out_broken",
			 limits->separate ? json_real(limits->max_out_broken) : json_null(),
			 "dry_run", policy->dry_run, "return_check", policy->has_return_check,
			 "bounce_count", (json_int_t)policy->bounce_count, "bounce_within_ms",
			 (json_int_t)policy->bounce_within);
}

void enforce_policy_merge_json(struct enforce_policy *policy, const json_t *json)
{
	const json_t *broken = json_object_get(json, "max_out_broken");

	if (broken) {
		policy->limits.separate = json_is_number(broken);
		policy->limits.max_out_broken = json_number_value(broken);
	}
	policy->hold_down = json_get_int(json, "hold_down_ms", policy->hold_down);
	policy->limits.max_out = json_get_real(json, "max_out", policy->limits.max_out);
	policy->dry_run |= json_is_true(json_object_get(json, "dry_run"));
	policy->has_return_check |= json_is_true(json_object_get(json, "return_check"));
	policy->bounce_count = json_get_int(json, "bounce_count", policy->bounce_count);
	policy->bounce_within = json_get_int(json, "bounce_within_ms", policy->bounce_within);
}
