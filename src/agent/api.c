#include "agent/api.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>

#include "agent/dry_run.h"
#include "agent/queue.h"
#include "agent/rights.h"
#include "agent/tls_reload.h"
#include "agent/token.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

/* All writers share one CPU budget, apart from the readers, so that no reader can delay them. */
#define WRITERS "writers"

/* Requests that may wait for a commit at one time. Others are answered without waiting. */
enum { MAX_DELAYED = 128 };

struct binding {
	struct binding *next;
	struct api *api;
	char name[64]; /* such as "GET /v1/verdict" */
	bool writes, has_dry_run, shows_findings;
	http_handler *handler;
	void *arg;
	struct read_route read; /* what `arg` points to, for a route that reads on a thread */
	struct read_route writers_read;
};

struct api {
	const struct config *config;
	struct http_server *server;
	struct binding *bindings;
	struct queue *queue; /* paused until the first judgement */
	struct reads *reads;
	struct committer *committer;
	size_t delayed;
	struct token *token;	/* NULL without token_file */
	struct tls_reload *tls; /* NULL without TLS */
};

struct delayed_read {
	struct http_request *request;
	struct binding *binding;
};

static void queue_read(struct http_request *request, struct binding *binding)
{
	queue_add(binding->api->queue, http_client_name(request), request, binding->handler,
		  binding->arg);
}

static void on_stored(void *arg, bool stored)
{
	struct delayed_read *read = arg;

	read->binding->api->delayed--;
	queue_read(read->request, read->binding);
	free(read);
}

static void accept_read(struct http_request *request, struct binding *binding)
{
	struct api *api = binding->api;
	bool waits = binding->shows_findings && api->delayed < MAX_DELAYED &&
		     committer_stores_soon(api->committer);
	struct delayed_read *read = waits ? malloc(sizeof *read) : NULL;

	if (!read) {
		queue_read(request, binding);
		return;
	}
	*read = (struct delayed_read){request, binding};
	api->delayed++;
	committer_await(api->committer, STORE_BRIEF_WAIT, on_stored, read);
}

static void accept_write(struct http_request *request, int refusal, const char *why, void *arg)
{
	struct binding *binding = arg;
	struct error err;

	if (refusal)
		http_reply_error(request, refusal, "%s", why);
	else if (dry_run_check(request, binding->has_dry_run, &err) < 0)
		http_reply_error(request, 400, "%s", err.text);
	else
		queue_add(binding->api->queue, WRITERS, request, binding->handler, binding->arg);
}

/* A caller without the right, or with a wrong token, still gets what anyone may read. */
static void accept_by_rights(struct http_request *request, int refusal, const char *why, void *arg)
{
	struct binding *binding = arg;

	if (refusal)
		accept_read(request, binding);
	else
		queue_add(binding->api->queue, http_client_name(request), request, reads_serve,
			  &binding->writers_read);
}

static void dispatch(struct http_request *request, void *arg)
{
	struct binding *binding = arg;
	struct api *api = binding->api;
	token_verified *accept = binding->writes ? accept_write : accept_by_rights;
	struct error why;
	int rights;

	if (!binding->writes && !binding->writers_read.type)
		accept_read(request, binding);
	else if ((rights = rights_check(api->config, request, &why)) == RIGHTS_BY_TOKEN)
		token_verify(api->token, request, accept, binding);
	else
		accept(request, rights, why.text, binding);
}

int api_add_route(struct api *api, const struct route *route, void *arg, struct error *err)
{
	struct binding *binding = malloc(sizeof *binding);

	if (!binding)
		return error_no_memory(err);
	*binding = (struct binding){api->bindings, api, .handler = route->handler, .arg = arg};
	binding->writes = !text_equal(route->method, "GET");
	binding->has_dry_run = route->has_dry_run;
	binding->shows_findings = route->shows_findings;
	if (route->read) {
		binding->read = (struct read_route){api->reads, route->read, arg};
		binding->writers_read =
			(struct read_route){api->reads, route->read->for_writers, arg};
		binding->handler = reads_serve;
		binding->arg = &binding->read;
	}
	TEXT_FORMAT(binding->name, "%s %s", route->method, route->path);
	api->bindings = binding;
	return http_server_route(api->server, route->method, route->path, dispatch, binding, err);
}

static void get_index(struct http_request *request, void *arg)
{
	const struct api *api = arg;
	json_t *routes = json_array();

	for (const struct binding *binding = api->bindings; binding; binding = binding->next) {
		if (json_array_insert_new(routes, 0, json_string(binding->name)) < 0) {
			json_decref(routes);
			routes = NULL;
		}
	}
	http_reply_json(request, 200, json_pack("{s:o}", "routes", routes));
}

int api_add_routes(struct api *api, const struct route *routes, void *arg, struct error *err)
{
	for (const struct route *route = routes; route->path; route++)
		if (api_add_route(api, route, arg, err) < 0)
			return -1;
	return 0;
}

int api_add_index(struct api *api, struct error *err)
{
	return api_add_route(api, &(struct route){"GET", "/", get_index}, api, err);
}

static int listen_all(struct api *api, const struct config *config, struct error *err)
{
	char socket[PATH_MAX];

	TEXT_SET(socket, config->socket);
	if (file_make_dirs(dirname(socket), 0755, err) < 0)
		return error_prefix(err, "--socket");
	if (config->listen && http_server_listen(api->server, config->listen,
						 config->tls.cert ? &config->tls : NULL, err) < 0)
		return -1;
	/* Any user may read; the peer's uid decides whether it may write. */
	return http_server_listen_unix(api->server, config->socket, 0666, err);
}

static int set_up(struct api *api, struct event_base *loop, const struct config *config,
		  struct reads *reads, struct committer *committer, struct error *err)
{
	struct http_options options = {
		.body_limit = YAML_MAX_BYTES, .fair_shares = true, .warn = log_warning};
	const struct queue_options budget = {.burst = 50, .per_client = 256};

	api->config = config;
	api->reads = reads;
	api->committer = committer;
	if (!(api->queue = queue_create(loop, &budget, err)))
		return -1;
	queue_pause(api->queue, true);
	if ((config->token_file && !(api->token = token_create(loop, config->token_file, err))) ||
	    !(api->server = http_server_create(loop, &options, err)) ||
	    listen_all(api, config, err) < 0)
		return -1;
	if (config->listen && config->tls.cert &&
	    !(api->tls = tls_reload_create(loop, api->server, &config->tls, err)))
		return -1;
	return 0;
}

struct api *api_create(struct event_base *loop, const struct config *config, struct reads *reads,
		       struct committer *committer, struct error *err)
{
	struct api *api = calloc(1, sizeof *api);

	if ((api ? set_up(api, loop, config, reads, committer, err) : error_no_memory(err)) == 0)
		return api;
	api_destroy(api);
	return NULL;
}

void api_destroy(struct api *api)
{
	if (!api)
		return;
	tls_reload_destroy(api->tls);
	token_destroy(api->token);
	http_server_destroy(api->server);
	while (api->bindings) {
		struct binding *next = api->bindings->next;

		free(api->bindings);
		api->bindings = next;
	}
	queue_destroy(api->queue);
	free(api);
}

void api_open(struct api *api)
{
	const struct config *config = api->config;

	if (config->listen)
		log_info("serving %s, and port %d%s", config->socket, http_server_port(api->server),
			 config->tls.cert ? " with TLS" : "");
	else
		log_info("serving %s", config->socket);
	queue_pause(api->queue, false);
}

int api_status(const struct api *api, json_t *status)
{
	return (api->token ? token_status(api->token, status) : 0) |
	       (api->tls ? tls_reload_status(api->tls, status) : 0);
}
