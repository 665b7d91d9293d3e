#include "agent/routes_control.h"

#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "judge/judge.h"
#include "model/history.h"

/* Refuses unknown keys, since a clear with a mistyped "subject" would clear every subject. */
static int check_members(json_t *body, const char *const *keys, struct error *err)
{
	const char *key;
	json_t *value;

	if (!json_is_object(body))
		return error_set(err, "expected a JSON object");
	json_object_foreach (body, key, value) {
		if (name_index(keys, key) < 0)
			return error_set(err, "unknown key '%.80s'; did you mean '%s'?", key,
					 text_nearest(key, keys));
		if (text_equal(key, "drain")) {
			if (!json_is_boolean(value) && !json_is_null(value))
				return error_set(err, "%s: expected true or false", key);
		} else if (!json_is_string(value) && !json_is_null(value)) {
			return error_set(err, "%s: expected a string", key);
		}
	}
	if (!json_get_text(body, keys[0])[0])
		return error_set(err, "'%s' is missing", keys[0]);
	return 0;
}

/* Returns an object that has at least the first key. Otherwise it replies, and returns NULL. */
static json_t *read_body(struct http_request *request, const char *const *keys)
{
	size_t len;
	const char *text = http_body(request, &len);
	struct error err;
	json_t *body = json_parse(text, len, &err);

	if (body && check_members(body, keys, &err) == 0)
		return body;
	http_reply_error(request, 400, "%s", err.text);
	json_decref(body);
	return NULL;
}

/* The change is in force even if it is not stored, but then a restart would undo it. */
static void reply_changed(struct http_request *request, struct control_routes *routes,
			  json_t *reply)
{
	recorder_reply(routes->recorder, request, json_with(reply, "stored", json_false()));
}

static json_t *still_open(const struct findings *findings, const struct code *code,
			  const char *subject)
{
	json_t *list = json_array();

	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *finding = &findings->items[i];

		if (finding->code != code || !judge_clear_names(finding, subject))
			continue;
		if (json_array_append_new(list, finding_to_json(finding)) < 0) {
			json_decref(list);
			return NULL;
		}
	}
	return list;
}

static json_t *clear_event(const char *name, const char *subject, const char *by)
{
	char message[512];
	json_t *event;

	TEXT_FORMAT(message, "%s asked to clear %s%s%s", by, name, subject ? " " : "",
		    subject ? subject : "");
	event = event_create(EVENT_CLEAR_REQUESTED, clock_wall(), message);
	event = json_with(event, "code", json_text(name));
	event = json_with(event, "subject", json_text(subject));
	return json_with(event, "by", json_text(by));
}

/* Returns the list "enforce" of the status, which is empty if no scheduler is configured. */
static json_t *scheduler_states(struct control_routes *routes)
{
	json_t *status = status_to_json(routes->status), *list = json_object_get(status, "enforce");

	list = list ? json_incref(list) : json_array();
	json_decref(status);
	return list;
}

static void clear(struct http_request *request, struct control_routes *routes, const char *name,
		  const char *subject)
{
	const struct code *code = code_find(name);
	int count = code ? judging_clear(routes->judging, code, subject) : 0;
	const struct judgement *judgement = judging_last(routes->judging);

	count += parts_clear(routes->parts, name, subject);
	if (!code && count == 0 && !parts_have_code(routes->parts, name)) {
		const char *names[MOST_CODES + 1];

		code_list_names(names);
		http_reply_error(request, 400, "nothing has the code '%.80s'%s", name,
				 text_suggest(name, names, "").text);
		return;
	}
	if (count)
		recorder_add(routes->recorder,
			     clear_event(name, subject, http_peer(request)->address));
	judging_run(routes->judging);
	reply_changed(request, routes,
		      json_pack("{s:i, s:o, s:s, s:o}", "cleared", count, "still_open",
				still_open(&judgement->findings, code, subject), "verdict",
				verdict_names[judgement->verdict], "enforce",
				scheduler_states(routes)));
}

static void post_clear(struct http_request *request, void *routes)
{
	json_t *body = read_body(request, TEXTS("code", "subject"));

	if (body)
		clear(request, routes, json_get_text(body, "code"),
		      json_string_value(json_object_get(body, "subject")));
	json_decref(body);
}

static int read_maintenance(const json_t *body, int64_t *duration, struct error *err)
{
	const char *text = json_get_text(body, "for");

	if (units_duration(text, duration, err) < 0)
		return error_prefix(err, "for");
	if (*duration <= 0 || *duration > MAINTENANCE_MAX)
		return error_set(err, "for: expected more than 0 and at most %s, saw '%.80s'",
				 units_format_duration(MAINTENANCE_MAX).text, text);
	if (strlen(json_get_text(body, "reason")) > MAINTENANCE_MAX_REASON)
		return error_set(err, "reason: expected at most %d bytes", MAINTENANCE_MAX_REASON);
	return 0;
}

/* Takes the reply from the status, which includes the progress of a drain. */
static void reply_maintenance(struct http_request *request, struct control_routes *routes)
{
	json_t *status = status_to_json(routes->status);

	reply_changed(request, routes,
		      json_pack("{s:O}", "maintenance", json_object_get(status, "maintenance")));
	json_decref(status);
}

static void post_maintenance(struct http_request *request, void *arg)
{
	struct control_routes *routes = arg;
	json_t *body = read_body(request, TEXTS("for", "reason", "drain"));
	struct error err;
	int64_t duration;

	if (!body)
		return;
	if (read_maintenance(body, &duration, &err) < 0) {
		http_reply_error(request, 400, "%s", err.text);
	} else {
		maintenance_start(routes->maintenance, duration, json_get_text(body, "reason"),
				  json_is_true(json_object_get(body, "drain")),
				  http_peer(request)->address);
		reply_maintenance(request, routes);
	}
	json_decref(body);
}

static void delete_maintenance(struct http_request *request, void *arg)
{
	struct control_routes *routes = arg;
	bool ended = maintenance_end(routes->maintenance, http_peer(request)->address);

	reply_changed(request, routes, json_pack("{s:n, s:b}", "maintenance", "ended", ended));
}

static const struct route table[] = {
	{"POST", "/v1/findings/clear", post_clear},
	{"POST", "/v1/maintenance", post_maintenance},
	{"DELETE", "/v1/maintenance", delete_maintenance},
	{0},
};

int control_routes_add(struct control_routes *routes, struct api *api, struct error *err)
{
	return api_add_routes(api, table, routes, err);
}
