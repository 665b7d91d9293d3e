/* acquire, renew, release, list and sync. */
#include "base/clock.h"
#include "base/log.h"
#include "base/table.h"
#include "cmd/ripstop-lease/commands.h"
#include "lease/state.h"

#define JSON_FLAG(variable)                                   \
	{                                                     \
		"json", NULL, "print JSON", .on = &(variable) \
	}

static int print_json(const struct lease *lease, enum lease_view view)
{
	struct buf out = {0};

	state_write_lease(lease, view, clock_wall(), &out);
	buf_putc(&out, '\n');
	return cli_print(&out, 0);
}

static int print_keys(const struct lease *lease, enum key_kind kind)
{
	struct buf out = {0};

	for (size_t i = 0; i < lease->key_count; i++) {
		buf_puts(&out, key_format(kind, lease->keys[i].id).text);
		if (kind == KIND_COOKIE)
			buf_printf(&out, " %u", (unsigned)lease->keys[i].secret);
		buf_putc(&out, '\n');
	}
	return cli_print(&out, 0);
}

int cmd_acquire(struct context *context)
{
	struct lease_request request = {.uid = NO_USER};
	struct lease lease = {0};
	int64_t count = -1;
	bool json = false;
	const struct flag flags[] = {
		{"count", "N", "how many keys; default: 1", .number = &count},
		{"nodes", "HOSTLIST", "the nodes whose ports get the keys", .text = &request.nodes},
		JSON_FLAG(json),
		COMMON_FLAGS(context),
		{0},
	};
	int status;

	cli_parse(
		&(struct cli){
			"ripstop lease acquire OWNER [OPTION...]",
			"Prints the owner's keys, one a line, and grants them first if it has "
			"none.\nExits with 1 if too few are free.",
			flags, 1, 1},
		context->argc, context->argv);
	request.owner = context->argv[1];
	request.count = count < 0 ? 1 : (size_t)count;
	status = context_exit_status(
		context, context_open_manager(context) < 0
				 ? -1
				 : lease_manager_acquire(context->manager, &request, clock_wall(),
							 &lease, &context->err));
	if (status == 0 && count >= 0 && lease.key_count != request.count)
		log_warning(
			"%s keeps the lease that it has, of %zu rather than %zu keys; release it to "
			"change that",
			lease.owner, lease.key_count, request.count);
	if (status == 0)
		status = json ? print_json(&lease, VIEW_OWNER)
			      : print_keys(&lease, context->config->pool.kind);
	lease_free(&lease);
	return status;
}

int cmd_renew(struct context *context)
{
	struct lease lease = {0};
	bool json = false;
	const struct flag flags[] = {JSON_FLAG(json), COMMON_FLAGS(context), {0}};
	int status;

	cli_parse(&(struct cli){"ripstop lease renew OWNER [OPTION...]",
				"Extends the owner's lease. Exits with 1 if it holds none.", flags,
				1, 1},
		  context->argc, context->argv);
	status = context_exit_status(
		context, context_open_manager(context) < 0
				 ? -1
				 : lease_manager_renew(context->manager, context->argv[1],
						       clock_wall(), &lease, &context->err));
	if (status == 0 && json)
		status = print_json(&lease, VIEW_PUBLIC);
	lease_free(&lease);
	return status;
}

int cmd_release(struct context *context)
{
	const struct flag flags[] = {COMMON_FLAGS(context), {0}};
	int rc;

	cli_parse(&(struct cli){"ripstop lease release OWNER [OPTION...]",
				"Takes the owner's keys back. They rest before they go out again.",
				flags, 1, 1},
		  context->argc, context->argv);
	if (context_open_manager(context) < 0)
		return context_exit_status(context, -1);
	rc = lease_manager_release(context->manager, context->argv[1], NULL, clock_wall(),
				   &context->err);
	if (rc != ALLOCATOR_NONE)
		return context_exit_status(context, rc);
	log_info("%s, so nothing was released", context->err.text);
	return 0;
}

static void write_table(const struct lease_state *state, int64_t now, struct buf *out)
{
	struct table table = {0};
	struct buf keys = {0};

	TABLE_ROW(&table, "OWNER", "KEYS", "EXPIRES", "STATE", "NODES");
	for (size_t i = 0; i < state->leases.count; i++) {
		const struct lease *lease = &state->leases.items[i];

		buf_reset(&keys);
		lease_format_keys(lease, state->kind, &keys);
		table.failed |= keys.failed;
		TABLE_ROW(&table, lease->owner, buf_text(&keys), clock_format(lease->expires).text,
			  lease_expired(lease, now) ? "expired" : "live",
			  lease->nodes ? lease->nodes : "");
	}
	table_finish(&table, out);
	buf_free(&keys);
}

static int print_list(const struct lease_state *state, const struct pool *pool, bool json)
{
	int64_t now = clock_wall();
	struct pool_usage usage = state_usage(state, &pool->keys, pool->quarantine, now);
	struct buf out = {0};

	if (json) {
		buf_puts(&out, "{\"leases\":");
		state_write_leases(&state->leases, VIEW_PUBLIC, now, &out);
	} else if (state->leases.count) {
		write_table(state, now, &out);
		buf_putc(&out, '\n');
	}
	buf_printf(&out,
		   json ? ",\"pool\":{\"leased\":%lld,\"quarantined\":%lld,\"free\":%lld}}\n"
			: "keys: %lld leased, %lld in quarantine, %lld free\n",
		   (long long)usage.leased, (long long)usage.resting, (long long)usage.free);
	return cli_print(&out, 0);
}

/* After --clean, the fabric must forget the old keys too. */
int cmd_list(struct context *context)
{
	struct lease_state state = {0};
	bool json = false;
	const struct flag flags[] = {JSON_FLAG(json), COMMON_FLAGS(context), {0}};
	int status;

	cli_parse(&(struct cli){"ripstop lease list [OPTION...]",
				"Shows the leases that are out, and never a secret.", flags},
		  context->argc, context->argv);
	if (context_open_manager(context) < 0 ||
	    allocator_dump(&context->manager->allocator, &state, &context->err) < 0 ||
	    (context->clean && lease_manager_sync(context->manager, SYNC_ALL, &context->err) < 0))
		status = context_exit_status(context, -1);
	else
		status = print_list(&state, &context->config->pool, json);
	lease_state_free(&state);
	return status;
}

int cmd_sync(struct context *context)
{
	const struct flag flags[] = {COMMON_FLAGS(context), {0}};

	cli_parse(
		&(struct cli){
			"ripstop lease sync [OPTION...]",
			"Makes OpenSM's file match the store, and tells the hook of all live keys.",
			flags},
		context->argc, context->argv);
	if (context_open_manager(context) < 0)
		return context_exit_status(context, -1);
	return context_exit_status(context,
				   lease_manager_sync(context->manager, SYNC_ALL, &context->err));
}
