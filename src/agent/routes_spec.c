#include "agent/routes_spec.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "reader/node.h"

#define HTTP_YAML "application/yaml"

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

/* By errno. */
static void reply_failure(struct http_request *request, const struct error *err)
{
	bool full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;

	http_reply_error(request, errno == EINVAL ? 400 : full ? 507 : 500, "%s", err->text);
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

	http_reply_json(request, 200,
			json_with(outcome(routes, judging_last(routes->judging)), "digest",
				  json_text(spec ? spec->digest : NULL)));
}

static void try_push(struct http_request *request, struct spec_routes *routes,
		     const struct push *push)
{
	const char *current = verdict_names[judging_last(routes->judging)->verdict];
	struct judgement judgement;
	struct error err;
	json_t *reply, *unjudged;

	if (specs_try(routes->specs, push, &judgement, &unjudged, &err) < 0) {
		reply_failure(request, &err);
		return;
	}
	reply = json_with(outcome(routes, &judgement), "current_verdict", json_string(current));
	http_reply_json(request, 200, json_with(reply, "no_longer_judged", unjudged));
	judgement_free(&judgement);
}

static void make_push(struct http_request *request, struct spec_routes *routes,
		      const struct push *push)
{
	struct error err;

	if (specs_push(routes->specs, push, &err) == 0) {
		reply_in_force(request, routes);
	} else if (errno == EINVAL) {
		specs_refuse(routes->specs, push->by, err.text);
		http_reply_error(request, 400, "%s", err.text);
	} else {
		reply_failure(request, &err);
	}
}

/* A NULL text drops the pushed layer. */
static void push_text(struct http_request *request, struct spec_routes *routes, const char *text,
		      size_t len)
{
	const char *dry_run = http_query(request, "dry_run");
	bool dry = dry_run && (!dry_run[0] || text_equal(dry_run, "1"));
	struct error err;
	char by[80];

	TEXT_FORMAT(by, "a push by %s", http_peer(request)->address);
	if (dry_run && !dry && !text_equal(dry_run, "0") && units_bool(dry_run, &dry, &err) < 0)
		http_reply_error(request, 400, "dry_run: %s", err.text);
	else
		(dry ? try_push : make_push)(request, routes, &(struct push){text, len, by});
}

static void put_spec(struct http_request *request, void *routes)
{
	size_t len;
	const char *body = http_body(request, &len);

	if (strspn(body, " \t\r\n") == len)
		http_reply_error(request, 400, "the body is empty; to drop the push, use DELETE");
	else
		push_text(request, routes, body, len);
}

static void delete_spec(struct http_request *request, void *routes)
{
	push_text(request, routes, NULL, 0);
}

static void post_gpud(struct http_request *request, void *arg)
{
	struct spec_routes *routes = arg;
	struct buf layer = {0};
	struct error err;
	size_t len;
	const char *body = http_body(request, &len);
	int rc;

	specs_reload(
		routes->specs); /* the body changes one group, so a fresh edit must not be lost */
	errno = 0;
	rc = spec_from_gpud(body, len, specs_pushed(routes->specs), &layer, &err);
	if (rc < 0)
		http_reply_error(request, errno == ENOMEM ? 500 : 400, "%s", err.text);
	else if (rc == 0)
		reply_in_force(request, routes);
	else
		push_text(request, routes, buf_text(&layer), layer.len);
	buf_free(&layer);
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
