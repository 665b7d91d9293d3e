#include "fleet/dry_run.h"

#include <sys/param.h>

#include "base/text.h"
#include "enforce/breaker.h"
#include "fleet/marks.h"
#include "fleet/tree.h"

/* Clamped, so that no agent's answer can make a sum overflow. */
static size_t count_in(const json_t *breaker, const char *key)
{
	return (size_t)MIN(MAX(json_get_int(breaker, key, 0), 0), INT32_MAX);
}

static struct breaker_state reported_state(const json_t *breaker)
{
	return (struct breaker_state){
		.allowed = count_in(breaker, "allowed"),
		.allowed_broken = count_in(breaker, "allowed_broken"),
		.out = MAX(count_in(breaker, "out"), count_in(breaker, "out_broken")),
		.out_broken = count_in(breaker, "out_broken"),
	};
}

/* The breaker as the first agent that has counted reports it; else an estimate from the entries. */
static struct breaker_state state_of(const json_t *entries, size_t nodes)
{
	struct breaker_state state = {0};
	double max_out = BREAKER_DEFAULT_MAX_OUT;

	for (size_t i = 0; i < json_array_size(entries); i++) {
		const json_t *entry = json_array_get(entries, i);

		if (json_is_object(json_object_get(entry, "breaker")))
			return reported_state(json_object_get(entry, "breaker"));
		max_out = json_get_real(entry, "max_out", max_out);
		state.out += json_says(entry, "really_out") && json_says(entry, "counted");
	}
	state.allowed = breaker_allowed(
		nodes, max_out >= 0 && max_out <= 100 ? max_out : BREAKER_DEFAULT_MAX_OUT);
	return state;
}

static bool take_place(struct breaker_state *state, bool broken)
{
	if (!breaker_state_has_room(state, broken))
		return false;
	state->out++;
	state->out_broken += broken;
	return true;
}

static struct breaker_rank rank_of(const json_t *entry)
{
	return (struct breaker_rank){json_says(entry, "broken"),
				     json_get_time(entry, "since", INT64_MAX),
				     json_get_text(entry, "node")};
}

static int compare_entries(const void *a, const void *b)
{
	return breaker_compare(rank_of(*(json_t *const *)a), rank_of(*(json_t *const *)b));
}

int dry_run_apply_breaker(json_t *entries, size_t nodes)
{
	struct breaker_state state = state_of(entries, nodes);
	json_t *queue = json_sorted(json_copy(entries), compare_entries);
	int rc = queue ? 0 : -1;

	for (size_t i = 0; i < json_array_size(queue); i++) {
		json_t *entry = json_array_get(queue, i);

		if (entry_is_simulated(entry) && json_says(entry, "counted") &&
		    !take_place(&state, json_says(entry, "broken")))
			rc |= json_object_set_new(entry, "no_room", json_true());
	}
	json_decref(queue);
	return rc;
}
