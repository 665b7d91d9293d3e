#include "cmd/ripstop-lease/commands.h"
#include "lease/service/service.h"

static int serve(struct context *context, const char *address)
{
	struct service *service;
	sigset_t signals;
	int rc;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	if (context_load_config(context) < 0 ||
	    !(service = service_create(context->config, &context->err)))
		return -1;
	rc = context_apply_clean(context) < 0
		     ? -1
		     : service_run(service, address, &signals, &context->err);
	service_destroy(service);
	return rc;
}

int cmd_serve(struct context *context)
{
	const char *address = NULL;
	const struct flag flags[] = {
		{"listen", "ADDR:PORT", "instead of the file's; default: " LEASE_LISTEN,
		 .text = &address},
		COMMON_FLAGS(context),
		{0},
	};

	cli_parse(
		&(struct cli){
			"ripstop lease serve [OPTION...]",
			"Renews the leases of live jobs, frees the others, and serves metrics.",
			flags},
		context->argc, context->argv);
	return context_exit_status(context, serve(context, address));
}
