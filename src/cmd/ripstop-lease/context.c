#include "cmd/ripstop-lease/context.h"

#include "base/clock.h"
#include "base/log.h"

int context_load_config(struct context *context)
{
	if (context->config)
		return 0;
	if (!(context->config = lease_config_load(context->config_path, &context->err)))
		return -1;
	yaml_log_warnings(context->config->tree);
	return 0;
}

int context_restore(struct context *context, struct lease_state *state)
{
	struct buf aside = {0};
	int rc = context->clean ? store_set_aside(&context->config->store, &aside, &context->err)
				: 0;

	if (rc == 0 && aside.len)
		log_info("starting empty; the old state is kept as %s", aside.data);
	buf_free(&aside);
	if (rc == 0)
		context->manager = lease_manager_restore(context->config, state, clock_wall(),
							 log_warning, &context->err);
	return context->manager ? 0 : -1;
}

int context_apply_clean(struct context *context)
{
	struct lease_state empty = {.kind = context->config->pool.kind};
	int rc = context->clean ? context_restore(context, &empty) : 0;

	lease_state_free(&empty);
	return rc;
}

int context_open_manager(struct context *context)
{
	if (context_load_config(context) < 0 || context_apply_clean(context) < 0)
		return -1;
	if (!context->manager)
		context->manager =
			lease_manager_create(context->config, NULL, log_warning, &context->err);
	return context->manager ? 0 : -1;
}

int context_exit_status(const struct context *context, int result)
{
	if (result == 0)
		return 0;
	log_error("%s", context->err.text);
	return result == ALLOCATOR_NONE ? EXIT_NONE : EXIT_UNKNOWN;
}
