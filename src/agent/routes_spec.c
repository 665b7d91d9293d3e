#include "agent/routes_spec.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "reader/node.h"

#define HTTP_YAML "application/yaml"

/* A request that changes the spec, from its arrival to its reply. */
struct push_request {
	struct push push; /* first, so that its hooks find the rest */
	struct spec_routes *routes;
	struct http_request *request;
	char by[80];
	struct buf layer; /* the text, if it was made from gpud's body */
};

static void get_pushed(struct http_request *request, const struct specs *specs)
{
	const struct spec_text *pushed = specs_pushed(specs);
	struct buf out = {0};

	if (!pushed) {
		http_reply_error(request, 404, "no spec has been pushed");
		return;
	}
	buf_add(&out, pushed->text, pushed->len);
	http_reply(request, 200, HTTP_YAML, &out);
}

static void get_merged(struct http_request *request, const struct specs *specs)
{
	const char *format = http_query(request, "format");
	const struct spec *spec = specs_in_force(specs);
	struct buf out = {0};

	if (format && !text_equal(format, "json") && !text_equal(format, "yaml")) {
		http_reply_error(request, 400, "format: expected json or yaml, saw '%.80s'",
				 format);
	} else if (specs_error(specs)) {
		http_reply_error(request, 409, "no spec is in force: %s", specs_error(specs));
	} else if (text_equal(format, "yaml")) {
		if (spec)
			spec_to_yaml(spec, true, &out);
		http_reply(request, 200, HTTP_YAML, &out);
	} else {
		http_reply_json(request, 200, spec ? spec_to_json(spec) : json_object());
	}
}

static void get_spec(struct http_request *request, void *arg)
{
	const struct spec_routes *routes = arg;
	const char *layer = http_query(request, "layer");

	if (!layer)
		get_merged(request, routes->specs);
	else if (text_equal(layer, "pushed"))
		get_pushed(request, routes->specs);
	else
		http_reply_error(request, 400, "layer: expected pushed, saw '%.80s'", layer);
}

static int status_of(int error)
{
	switch (error) {
	case EINVAL:
		return 400;
	case EBUSY:
		return 429;
	case ETIMEDOUT:
	case ECANCELED:
		return 503;
	case ENOSPC:
	case EDQUOT:
	case EFBIG:
		return 507;
	default:
		return 500;
	}
}

static json_t *outcome(const struct spec_routes *routes, const struct judgement *judgement)
{
	return json_pack("{s:o, s:s, s:o, s:o}", "node",
			 json_text(node_snapshot(routes->node)->hostname), "verdict",
			 verdict_names[judgement->verdict], "reason", json_text(judgement->reason),
			 "findings", findings_as_json(&judgement->findings));
}

static void reply_in_force(struct http_request *request, const struct spec_routes *routes)
{
	const struct spec *spec = specs_in_force(routes->specs);

	recorder_reply(routes->recorder, request,
		       json_with(outcome(routes, judging_last(routes->judging)), "digest",
				 json_text(spec ? spec->digest : NULL)));
}

static void push_request_free(struct push_request *asked)
{
	buf_free(&asked->layer);
	free(asked);
}

static void on_done(struct push *push, int error, const char *message)
{
	struct push_request *asked = (struct push_request *)push;

	if (error == EINVAL && !push->dry_run)
		specs_refuse(asked->routes->specs, push->by, message);
	if (error)
		http_reply_error(asked->request, status_of(error), "%s", message);
	else
		reply_in_force(asked->request, asked->routes);
	push_request_free(asked);
}

static void on_dry_run(struct push *push, const struct spec_version *version)
{
	struct push_request *asked = (struct push_request *)push;
	const struct spec_routes *routes = asked->routes;
	const char *current = verdict_names[judging_last(routes->judging)->verdict];
	struct judgement judgement;
	struct error err;
	json_t *reply, *unjudged;

	if (specs_try(routes->specs, version, &judgement, &unjudged, &err) < 0) {
		on_done(push, ENOMEM, err.text);
		return;
	}
	reply = json_with(outcome(routes, &judgement), "current_verdict", json_string(current));
	http_reply_json(asked->request, 200, json_with(reply, "no_longer_judged", unjudged));
	judgement_free(&judgement);
	push_request_free(asked);
}

/* gpud's body changes one group of the pushed layer, and keeps the rest. */
static bool make_text_from_gpud(struct push *push)
{
	struct push_request *asked = (struct push_request *)push;
	struct error err;
	int rc;

	errno = 0;
	rc = spec_from_gpud(push->text, push->len, specs_pushed(asked->routes->specs),
			    &asked->layer, &err);
	if (rc > 0) {
		push->text = buf_text(&asked->layer);
		push->len = asked->layer.len;
		return true;
	}
	if (rc < 0)
		http_reply_error(asked->request, errno == ENOMEM ? 500 : 400, "%s", err.text);
	else
		reply_in_force(asked->request, asked->routes);
	push_request_free(asked);
	return false;
}

static int read_dry_run(const struct http_request *request, bool *dry, struct error *err)
{
	const char *text = http_query(request, "dry_run");

	*dry = text && (!text[0] || text_equal(text, "1"));
	return !text || *dry || text_equal(text, "0") ? 0 : units_bool(text, dry, err);
}

static void start_push(struct http_request *request, struct spec_routes *routes, struct push push)
{
	struct push_request *asked;
	struct error err;
	bool dry;

	if (read_dry_run(request, &dry, &err) < 0) {
		http_reply_error(request, 400, "dry_run: %s", err.text);
		return;
	}
	if (!(asked = malloc(sizeof *asked))) {
		http_reply_error(request, 500, "out of memory");
		return;
	}
	*asked = (struct push_request){push, routes, request};
	TEXT_FORMAT(asked->by, "a push by %s", http_peer(request)->address);
	asked->push.by = asked->by;
	asked->push.dry_run = dry ? on_dry_run : NULL;
	asked->push.done = on_done;
	spec_updates_push(routes->updates, &asked->push);
}

static void put_spec(struct http_request *request, void *routes)
{
	size_t len;
	const char *body = http_body(request, &len);

	if (strspn(body, " \t\r\n") == len)
		http_reply_error(request, 400, "the body is empty; to drop the push, use DELETE");
	else
		start_push(request, routes, (struct push){body, len});
}

static void delete_spec(struct http_request *request, void *routes)
{
	start_push(request, routes, (struct push){.text = NULL});
}

static void post_gpud(struct http_request *request, void *routes)
{
	size_t len;
	const char *body = http_body(request, &len);

	start_push(request, routes, (struct push){body, len, .make_text = make_text_from_gpud});
}

static const struct route table[] = {
	{"GET", "/v1/spec", get_spec},
	{"PUT", "/v1/spec", put_spec, .has_dry_run = true},
	{"DELETE", "/v1/spec", delete_spec, .has_dry_run = true},
	{"POST", "/v1/update-config", post_gpud, .has_dry_run = true},
	{0},
};

int spec_routes_add(struct spec_routes *routes, struct api *api, struct error *err)
{
	return api_add_routes(api, table, routes, err);
}
