#include "lease/state.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/json.h"

static void write_numbers(const struct lease *lease, bool secrets, struct buf *out)
{
	buf_puts(out, secrets ? ",\"secrets\":[" : ",\"keys\":[");
	for (size_t i = 0; i < lease->key_count; i++) {
		buf_puts(out, i ? "," : "");
		buf_u64(out, secrets ? lease->keys[i].secret : (uint64_t)lease->keys[i].id);
	}
	buf_putc(out, ']');
}

void state_write_lease(const struct lease *lease, enum lease_view view, int64_t now,
		       struct buf *out)
{
	buf_puts(out, "{\"owner\":");
	buf_json_string(out, lease->owner);
	write_numbers(lease, false, out);
	buf_printf(out, ",\"expires\":\"%s\",\"granted\":\"%s\"", clock_format(lease->expires).text,
		   clock_format(lease->granted).text);
	if (lease->nodes) {
		buf_puts(out, ",\"nodes\":");
		buf_json_string(out, lease->nodes);
	}
	if (view != VIEW_PUBLIC && lease->keys[0].secret)
		write_numbers(lease, true, out);
	if (view != VIEW_EXPORT)
		buf_printf(out, ",\"expired\":%s", lease_expired(lease, now) ? "true" : "false");
	else if (lease->uid != NO_USER)
		buf_printf(out, ",\"uid\":%" PRId64, lease->uid);
	buf_putc(out, '}');
}

void state_write_leases(const struct lease_list *leases, enum lease_view view, int64_t now,
			struct buf *out)
{
	buf_putc(out, '[');
	for (size_t i = 0; i < leases->count; i++) {
		buf_puts(out, i ? "," : "");
		buf_puts(out, view == VIEW_EXPORT ? "\n" : "");
		state_write_lease(&leases->items[i], view, now, out);
	}
	buf_putc(out, ']');
}

void state_export(const struct lease_state *state, struct buf *out)
{
	buf_printf(out, "{\"version\":%d,\"kind\":\"%s\",\n\"leases\":", STATE_VERSION,
		   kind_names[state->kind]);
	state_write_leases(&state->leases, VIEW_EXPORT, 0, out);
	buf_puts(out, ",\n\"resting\":[");
	for (size_t i = 0; i < state->resting_count; i++)
		buf_printf(out, "%s\n{\"key\":%" PRId64 ",\"freed\":\"%s\"}", i ? "," : "",
			   state->resting[i].id, clock_format(state->resting[i].freed).text);
	buf_puts(out, "]}\n");
}

static int collect(const struct lease_state *state, struct keyset *keys, int64_t id,
		   const char *place, struct error *err)
{
	if (!keyset_has(keys, id))
		return keyset_add(keys, id, id) < 0 ? error_no_memory(err) : 0;
	error_set(err, "the key %s occurs twice, the second time in %s",
		  key_format(state->kind, id).text, place);
	return 1;
}

int state_keys(const struct lease_state *state, struct keyset *keys, struct error *err)
{
	int rc = 0;

	for (size_t i = 0; i < state->leases.count; i++) {
		const struct lease *lease = &state->leases.items[i];

		for (size_t k = 0; rc == 0 && k < lease->key_count; k++)
			rc = collect(state, keys, lease->keys[k].id, lease->owner, err);
	}
	for (size_t i = 0; rc == 0 && i < state->resting_count; i++)
		rc = collect(state, keys, state->resting[i].id, "the resting keys", err);
	return rc;
}

struct pool_usage state_usage(const struct lease_state *state, const struct keyset *pool,
			      int64_t quarantine, int64_t now)
{
	struct pool_usage usage = {.free = keyset_size(pool)};

	for (size_t i = 0; i < state->leases.count; i++) {
		const struct lease *lease = &state->leases.items[i];

		usage.expired += lease_expired(lease, now);
		usage.leased += (int64_t)lease->key_count;
		for (size_t k = 0; k < lease->key_count; k++)
			usage.free -= keyset_has(pool, lease->keys[k].id);
	}
	for (size_t i = 0; quarantine && i < state->resting_count; i++)
		usage.resting += state->resting[i].freed + quarantine > now &&
				 keyset_has(pool, state->resting[i].id);
	usage.free -= usage.resting;
	return usage;
}
