#include "alarm/alarm.h"

#include <sys/param.h>

#include "base/metrics.h"
#include "base/text.h"
#include "model/clears.h"

/* Builds a map from alternating names and values, and leaves out empty values. */
static json_t *map_of(const char *const *pairs)
{
	json_t *map = json_object();

	for (; map && *pairs; pairs += 2) {
		if (pairs[1][0] && json_object_set_new(map, pairs[0], json_text(pairs[1])) < 0) {
			json_decref(map);
			return NULL;
		}
	}
	return map;
}

static json_t *describe(const char *const *labels, const char *const *annotations)
{
	return json_pack("{s:o, s:o}", "labels", map_of(labels), "annotations",
			 map_of(annotations));
}

/* link_down becomes RipstopLinkDown. */
static void name_after(char name[NAME_SIZE], const char *code)
{
	text_copy(name, NAME_SIZE, "Ripstop");
	text_append_camel(name, NAME_SIZE, code);
}

static const char *switch_of(const struct finding *finding)
{
	return finding->far_end.name[0] ? finding->far_end.name : finding->far_end.id;
}

json_t *alarm_of_finding(const struct finding *finding)
{
	const struct far_end *far = &finding->far_end;
	struct clears_text clears = finding_clears(finding);
	char name[NAME_SIZE], summary[sizeof finding->subject + sizeof finding->message];

	name_after(name, finding->code->name);
	TEXT_FORMAT(summary, "%s %s", finding->subject, finding->message);
	return describe(LABELS("alertname", name, "code", finding->code->name, "severity",
			       severity_names[finding->severity], "subject", finding->subject,
			       "device", finding->device, "netdev", finding->netdev, "pci",
			       finding->pci, "serial", finding->serial, "group", finding->group,
			       "far_switch", switch_of(finding), "far_port", far->port, "jobs",
			       finding->jobs),
			LABELS("summary", summary, "action", finding->action, "expected",
			       finding->expected, "observed", finding->observed, "clears",
			       clears.text, "affects", finding->affects));
}

json_t *alarm_of_unknown(const char *reason)
{
	char summary[640];

	TEXT_FORMAT(summary, "the verdict is unknown: %s", reason);
	return describe(
		LABELS("alertname", ALARM_UNKNOWN, "severity", "warning", "subject", "node"),
		LABELS("summary", summary, "action",
		       "Run `ripstop status` on the node, where a fault now goes unseen."));
}

/* A member as text, whether it is a string or a whole number. */
static const char *text_of(const json_t *event, const char *key, char number[24])
{
	if (!json_is_integer(json_object_get(event, key)))
		return json_get_text(event, key);
	text_format(number, 24, "%lld", (long long)json_get_int(event, key, 0));
	return number;
}

json_t *alarm_of_event(const json_t *event)
{
	const json_t *alarm = json_object_get(event, "alarm");
	const json_t *link = json_object_get(event, "lost_link");
	char job[24], rank[24];

	return describe(
		LABELS("alertname", json_get_text(alarm, "name"), "severity",
		       json_get_text(alarm, "severity"), "subject", json_get_text(alarm, "subject"),
		       "kind", json_get_text(event, "kind"), "job", text_of(event, "job", job),
		       "rank", text_of(event, "rank", rank), "watch", json_get_text(event, "watch"),
		       "code", json_get_text(link, "code"), "device", json_get_text(link, "device"),
		       "far_switch", json_get_text(link, "far_switch")),
		LABELS("summary", json_get_text(event, "message"), "action",
		       json_get_text(event, "action")));
}

static bool is_lost_link(const struct finding *finding)
{
	return finding->severity == SEVERITY_CRITICAL && finding->code->flags & CODE_CUTS_TRAFFIC;
}

static bool is_lost_mount(const struct finding *finding)
{
	return finding->severity == SEVERITY_CRITICAL && finding->code->flags & CODE_OF_MOUNT &&
	       finding->code->flags & CODE_FROM_SWITCH;
}

static const struct finding *find_latest(const struct findings *findings,
					 bool (*matches)(const struct finding *))
{
	const struct finding *latest = NULL;

	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *finding = &findings->items[i];

		if (matches(finding) && (!latest || finding->since > latest->since))
			latest = finding;
	}
	return latest;
}

json_t *alarm_with_lost_link(const json_t *event, const struct judgement *judgement)
{
	const struct finding *latest;
	json_t *copy = json_copy((json_t *)event);

	if (!judgement || !(json_object_get(event, "scheduler") || json_object_get(event, "watch")))
		return copy;
	if (!(latest = find_latest(&judgement->findings, is_lost_link)) &&
	    !(latest = find_latest(&judgement->findings, is_lost_mount)))
		return copy;
	return json_with(copy, "lost_link",
			 map_of(LABELS("code", latest->code->name, "device", latest->device,
				       "far_switch", switch_of(latest))));
}

const char *alarm_label(const json_t *description, const char *name)
{
	return json_get_text(json_object_get(description, "labels"), name);
}

json_t *alarm_node_labels(const struct snapshot *snapshot, const json_t *extra)
{
	json_t *labels = map_of(LABELS("node", snapshot->hostname, "machine_uuid", snapshot->uuid));

	if (!extra || json_object_update_missing(labels, (json_t *)extra) == 0)
		return labels;
	json_decref(labels);
	return NULL;
}

static bool is_firing(const json_t *notice)
{
	return text_equal(json_get_text(notice, "status"), "firing");
}

void alarm_for_alertmanager(struct buf *out, const json_t *notice, int64_t expires)
{
	int64_t ends = is_firing(notice) ? expires : json_get_time(notice, "time", 0);
	int64_t since = json_get_time(notice, "since", ends);
	/* Alertmanager refuses an end before the start, as after the clock has stepped back. */
	json_t *alerts =
		json_pack("[{s:O, s:O, s:o, s:o}]", "labels", json_object_get(notice, "labels"),
			  "annotations", json_object_get(notice, "annotations"), "startsAt",
			  json_time(MIN(since, ends)), "endsAt", json_time(ends));

	buf_json(out, alerts);
	json_decref(alerts);
}

void alarm_for_webhook(struct buf *out, const json_t *notice)
{
	json_t *body =
		json_pack("{s:i, s:s, s:s, s:b, s:s, s:s}", "version", 1, "id",
			  json_get_text(notice, "id"), "status", json_get_text(notice, "status"),
			  "repeat", json_is_true(json_object_get(notice, "repeat")), "since",
			  json_get_text(notice, "since"), "time", json_get_text(notice, "time"));

	if (json_object_update_missing(body, json_object_get(notice, "labels")) < 0 ||
	    json_object_update_missing(body, json_object_get(notice, "annotations")) < 0)
		out->failed = true;
	buf_json(out, body);
	json_decref(body);
}
