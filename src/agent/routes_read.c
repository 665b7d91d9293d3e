#include "agent/routes_read.h"

#include <stdlib.h>
#include <sys/param.h>

#include "agent/history/history.h"
#include "base/metrics.h"
#include "base/text.h"
#include "base/units.h"
#include "reader/node.h"
#include "source/source.h"

static void get_health(struct http_request *request, void *routes)
{
	http_reply_text(request, 200, "ok\n");
}

static void reply_body(struct http_request *request, struct read_routes *routes, enum body which,
		       const char *type)
{
	const struct buf *body = bodies_get(routes->bodies, which);

	if (body->failed)
		http_reply_error(request, 500, "out of memory");
	else
		http_reply_cached(request, 200, type, body);
}

static void get_verdict(struct http_request *request, void *routes)
{
	reply_body(request, routes, BODY_VERDICT, HTTP_JSON);
}

static void get_ports(struct http_request *request, void *routes)
{
	reply_body(request, routes, BODY_PORTS, HTTP_JSON);
}

static void get_metrics(struct http_request *request, void *routes)
{
	reply_body(request, routes, BODY_METRICS, METRICS_CONTENT_TYPE);
}

static void get_exporter(struct http_request *request, void *routes)
{
	FOR_EACH_SOURCE (source) {
		const char *path = source->output->exporter_path;

		if (path && text_equal(path, http_path(request))) {
			reply_body(request, routes, BODY_EXPORTER + source->id,
				   METRICS_CONTENT_TYPE);
			return;
		}
	}
}

static void get_status(struct http_request *request, void *arg)
{
	const struct read_routes *routes = arg;

	http_reply_json(request, 200, status_to_json(routes->status));
}

static int read_number(const struct http_request *request, const char *name, int64_t min,
		       int64_t *number, struct error *err)
{
	const char *text = http_query(request, name);

	if (text && units_integer(text, min, INT64_MAX, number, err) < 0)
		return error_prefix(err, "%s", name);
	return 0;
}

static int read_time(const struct http_request *request, const char *name, int64_t *wall,
		     struct error *err)
{
	const char *text = http_query(request, name);

	if (!text)
		return 0;
	if (clock_parse(text, wall) < 0)
		return error_set(err, "%s: expected a time like 2026-01-01T00:00:00Z, saw '%.80s'",
				 name, text);
	*wall = MAX(*wall, 1); /* 0 would mean that none was given */
	return 0;
}

static void get_history(struct http_request *request, void *arg)
{
	const struct read_routes *routes = arg;
	const char *brief = http_query(request, "brief");
	struct history_query query = {0};
	struct error err;

	if (read_time(request, "since", &query.since, &err) < 0)
		http_reply_error(request, 400, "%s", err.text);
	else if (brief && units_bool(brief, &query.brief, &err) < 0)
		http_reply_error(request, 400, "brief: %s", err.text);
	else
		http_reply_json(request, 200, history_page(routes->history, &query));
}

static int read_query(const struct http_request *request, struct journal_query *query,
		      struct error *err)
{
	int64_t limit = JOURNAL_PAGE_EVENTS;

	*query = (struct journal_query){.kind = http_query(request, "kind"),
					.job = http_query(request, "job"),
					.code = http_query(request, "code"),
					.subject = http_query(request, "subject")};
	if (read_number(request, "after", 0, &query->after, err) < 0 ||
	    read_number(request, "limit", 1, &limit, err) < 0 ||
	    read_time(request, "since", &query->since, err) < 0 ||
	    read_time(request, "until", &query->until, err) < 0)
		return -1;
	query->limit = (size_t)MIN(limit, JOURNAL_PAGE_EVENTS);
	return 0;
}

struct events_request {
	struct journal *journal;
	struct journal_query query; /* its strings point into the request */
	char node[sizeof((struct snapshot *)0)->hostname];
};

static void *prepare_events(struct http_request *request, void *arg)
{
	const struct read_routes *routes = arg;
	struct events_request *events;
	struct journal_query query;
	struct error err;

	if (read_query(request, &query, &err) < 0) {
		http_reply_error(request, 400, "%s", err.text);
		return NULL;
	}
	if (!(events = malloc(sizeof *events))) {
		http_reply_error(request, 500, "out of memory");
		return NULL;
	}
	*events = (struct events_request){recorder_journal(routes->recorder), query};
	TEXT_SET(events->node, node_snapshot(routes->node)->hostname);
	return events;
}

static int write_events(void *arg, struct buf *body, struct error *err)
{
	const struct events_request *asked = arg;

	return journal_read(asked->journal, &asked->query, asked->node, body, err);
}

static const struct read_type events_read = {prepare_events, write_events, free,
					     .uses_journal = true};

static const struct route table[] = {
	{"GET", "/healthz", get_health},
	{"GET", "/v1/verdict", get_verdict, .shows_findings = true},
	{"GET", "/v1/ports", get_ports, .shows_findings = true},
	{"GET", "/v1/status", get_status, .shows_findings = true},
	{"GET", "/v1/events", .read = &events_read},
	{"GET", "/v1/history", get_history, .shows_findings = true},
	{"GET", "/metrics", get_metrics, .shows_findings = true},
	{0},
};

int read_routes_add(struct read_routes *routes, struct api *api, struct error *err)
{
	if (api_add_routes(api, table, routes, err) < 0)
		return -1;
	FOR_EACH_SOURCE (source) {
		const struct route route = {"GET", source->output->exporter_path, get_exporter};

		if (route.path && api_add_route(api, &route, routes, err) < 0)
			return -1;
	}
	return 0;
}
