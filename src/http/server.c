/* The routes, and the rules by which connections share descriptors and memory. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/array.h"
#include "base/text.h"
#include "http/private.h"

#define MIB ((size_t)1 << 20)
/* A request of this size is always read, so that no upload keeps a scrape out. */
#define SMALL_REQUEST ((size_t)4 << 10)
/* Requests up to this size, such as most admission reviews, may use twice the memory limit. */
#define MEDIUM_REQUEST ((size_t)128 << 10)
/* While memory is short, a connection that has waited this long for its peer may be closed. */
#define SLOW (2 * SECOND)
#define RETRY_AFTER 20

static void fill_defaults(struct http_options *options)
{
	struct rlimit files;

	if (!options->body_limit)
		options->body_limit = MIB;
	if (!options->memory_limit)
		options->memory_limit = 4 * MIB + 2 * options->body_limit;
	if (!options->max_connections)
		options->max_connections = 512;
	if (getrlimit(RLIMIT_NOFILE, &files) == 0 && options->max_connections > files.rlim_cur / 2)
		options->max_connections = files.rlim_cur / 2;
	if (!options->request_timeout)
		options->request_timeout = 30 * SECOND;
	if (!options->idle_timeout)
		options->idle_timeout = 5 * MINUTE;
}

static void on_resume(evutil_socket_t fd, short what, void *arg)
{
	struct http_server *server = arg;
	struct connection *connection = TAILQ_FIRST(&server->connections), *next;

	for (struct listener *listener = server->listeners; listener; listener = listener->next)
		if (event_add(listener->ready, NULL) < 0)
			server_retry_soon(server);
	for (; connection; connection = next) {
		next = TAILQ_NEXT(connection, link);
		if (connection->state == CONNECTION_PAUSED)
			connection_resume(connection);
	}
}

void server_retry_soon(struct http_server *server)
{
	struct timeval delay = clock_timeval(RETRY_AFTER);

	if (!evtimer_pending(server->resume_timer, NULL))
		evtimer_add(server->resume_timer, &delay);
}

struct http_server *http_server_create(struct event_base *loop, const struct http_options *options,
				       struct error *err)
{
	struct http_server *server = calloc(1, sizeof *server);

	if (!server || !(server->resume_timer = evtimer_new(loop, on_resume, server))) {
		free(server);
		error_no_memory(err);
		return NULL;
	}
	server->loop = loop;
	if (options)
		server->options = *options;
	fill_defaults(&server->options);
	TAILQ_INIT(&server->connections);
	return server;
}

void http_server_destroy(struct http_server *server)
{
	int saved = errno;

	if (!server)
		return;
	while (!TAILQ_EMPTY(&server->connections))
		connection_close(TAILQ_FIRST(&server->connections));
	for (struct listener *listener = server->listeners, *next; listener; listener = next) {
		next = listener->next;
		listener_destroy(listener);
	}
	for (size_t i = 0; i < server->route_count; i++) {
		free(server->routes[i].method);
		free(server->routes[i].path);
	}
	free(server->routes);
	event_free(server->resume_timer);
	free(server);
	errno = saved;
}

int http_server_port(const struct http_server *server)
{
	return server->port;
}

int http_server_route(struct http_server *server, const char *method, const char *path,
		      http_handler *handler, void *arg, struct error *err)
{
	struct route route = {strdup(method), strdup(path), handler, arg}, *slot;

	if (route.method && route.path &&
	    (slot = ARRAY_PUSH(server->routes, server->route_count))) {
		*slot = route;
		return 0;
	}
	free(route.method);
	free(route.path);
	return error_no_memory(err);
}

static void refuse(const struct http_server *server, struct http_request *request)
{
	const char *path = http_path(request);
	char allowed[128] = "";

	for (size_t i = 0; i < server->route_count; i++) {
		const struct route *route = &server->routes[i];

		if (text_equal(route->path, path))
			TEXT_APPEND(allowed, "%s%s%s", allowed[0] ? ", " : "", route->method,
				    text_equal(route->method, "GET") ? ", HEAD" : "");
	}
	if (!allowed[0]) {
		http_reply_error(request, 404, "no such path: %s", path);
		return;
	}
	http_add_header(request, "Allow", allowed);
	http_reply_error(request, 405, "%s takes %s, not %s", path, allowed, http_method(request));
}

void server_dispatch(struct http_server *server, struct http_request *request)
{
	const char *method = http_method(request);

	for (size_t i = 0; i < server->route_count; i++) {
		const struct route *route = &server->routes[i];

		if (text_equal(route->path, http_path(request)) &&
		    text_equal(route->method, method)) {
			route->handler(request, route->arg);
			return;
		}
	}
	refuse(server, request);
}

bool server_evict(struct http_server *server)
{
	/*
	 * Long enough for a new peer to start its request, and short enough to clear a full backlog
	 * in seconds.
	 */
	int64_t grace = 10 + (int64_t)server->connection_count / 2;
	struct connection *oldest = TAILQ_FIRST(&server->connections);

	while (oldest && oldest->state == CONNECTION_HANDLING)
		oldest = TAILQ_NEXT(oldest, link);
	if (!oldest || clock_mono() - oldest->since < grace)
		return false;
	connection_close(oldest);
	return true;
}

static const char *client_of(const struct http_peer *peer)
{
	return peer->loopback ? "loopback" : peer->address;
}

const char *http_client_name(const struct http_request *request)
{
	return client_of(http_peer(request));
}

static bool same_client(const struct connection *a, const struct connection *b)
{
	return text_equal(client_of(&a->peer), client_of(&b->peer));
}

void server_limit_client(struct http_server *server, const struct http_peer *peer)
{
	size_t max = server->options.max_connections, held = 0;
	struct connection *connection, *oldest = NULL;

	if (!server->options.fair_shares || server->connection_count <= max / 2)
		return;
	TAILQ_FOREACH(connection, &server->connections, link)
	{
		if (!text_equal(client_of(&connection->peer), client_of(peer)))
			continue;
		held++;
		if (!oldest && connection->state != CONNECTION_HANDLING)
			oldest = connection;
	}
	if (oldest && held > max / 8)
		connection_close(oldest);
}

static bool is_full(const struct http_server *server)
{
	return server->held > server->options.memory_limit;
}

static bool is_slow(const struct connection *connection, const struct connection *spared)
{
	return connection->state != CONNECTION_HANDLING && connection->state != CONNECTION_PAUSED &&
	       connection->held > SMALL_REQUEST && clock_mono() - connection->since > SLOW;
}

static bool holds_reply(const struct connection *connection, const struct connection *spared)
{
	return connection->state == CONNECTION_WRITING &&
	       (!connection->server->options.fair_shares || same_client(connection, spared));
}

bool http_client_is_receiving(const struct http_request *request)
{
	const struct connection *own = request->connection, *other;

	TAILQ_FOREACH(other, &own->server->connections, link)
	if (other->out.len > MEDIUM_REQUEST && same_client(other, own) && !is_slow(other, own))
		return true;
	return false;
}

static void shed(struct http_server *server, const struct connection *spared,
		 bool (*qualifies)(const struct connection *, const struct connection *))
{
	struct connection *connection = TAILQ_FIRST(&server->connections), *next;

	for (; connection && is_full(server); connection = next) {
		next = TAILQ_NEXT(connection, link);
		if (connection != spared && qualifies(connection, spared))
			connection_close(connection);
	}
}

static bool is_medium_request(const struct http_server *server, const struct connection *connection)
{
	return connection->held + connection->request.parser.left <= MEDIUM_REQUEST &&
	       server->held <= 2 * server->options.memory_limit;
}

static bool holds_most(const struct http_server *server, const struct connection *connection)
{
	const struct connection *other = TAILQ_FIRST(&server->connections);

	for (; other; other = TAILQ_NEXT(other, link))
		if (other->state != CONNECTION_WRITING && other->held > connection->held)
			return false;
	return true;
}

/*
 * In a burst of large requests, the one that has come furthest goes on and the others wait, so none
 * is lost.
 */
bool server_may_read(struct http_server *server, struct connection *connection)
{
	if (connection->held <= SMALL_REQUEST)
		return true;
	shed(server, connection, is_slow);
	return !is_full(server) || is_medium_request(server, connection) ||
	       holds_most(server, connection);
}

void server_room_for_reply(struct http_server *server, struct connection *connection)
{
	shed(server, connection, is_slow);
	shed(server, connection, holds_reply);
}
