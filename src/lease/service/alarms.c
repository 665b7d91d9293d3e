#include "lease/service/alarms.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/log.h"
#include "base/text.h"
#include "alarm/alarm.h"
#include "alarm/endpoint.h"

static const struct {
	const char *name, *severity, *action;
} texts[DUTY_COUNT] = {
	[DUTY_RENEW] = {"RipstopLeaseRenewalFailed", "critical",
			"Repair the store or the fabric's hook before the leases run out."},
	[DUTY_ASK] = {"RipstopLeaseSchedulerUnreachable", "warning",
		      "Make squeue work for this user; until then no vanished job's key is freed."},
	[DUTY_SWEEP] = {"RipstopLeaseSweepFailed", "warning",
			"Repair the store or the fabric, then run `ripstop lease sync`."},
};

struct told {
	bool firing;
	int64_t since, at; /* wall and monotonic */
};

struct receiver {
	struct endpoint endpoint;
	bool alertmanager;
	struct told told[DUTY_COUNT];
};

static int add_receiver(struct alarms *alarms, const struct yaml *node, struct error *err)
{
	struct receiver *receiver = ARRAY_PUSH(alarms->receivers, alarms->count);
	const char *kind = yaml_get(node, "alertmanager") ? "alertmanager" : "webhook";

	if (!receiver)
		return error_no_memory(err);
	receiver->alertmanager = text_equal(kind, "alertmanager");
	if (!node)
		return error_set(err, "alarms: expected {alertmanager: URL} or {webhook: URL}");
	if (yaml_map(node, TEXTS(kind, "alertmanager", ENDPOINT_KEYS), err) < 0)
		return -1;
	return endpoint_open(&receiver->endpoint, node, kind, err);
}

int alarms_open(struct alarms *alarms, const struct lease_config *config, struct error *err)
{
	const struct yaml *to = yaml_get(config->alarms, "to");

	alarms->lifetime = 10 * MINUTE + 2 * config->check_every;
	if (yaml_map(config->alarms, TEXTS("to"), err) < 0)
		return -1;
	for (size_t i = 0; i < yaml_count(to); i++)
		if (add_receiver(alarms, yaml_item(to, i), err) < 0)
			return -1;
	return 0;
}

void alarms_close(struct alarms *alarms)
{
	for (size_t i = 0; i < alarms->count; i++)
		endpoint_close(&alarms->receivers[i].endpoint);
	free(alarms->receivers);
}

static json_t *make_notice(enum duty duty, const char *problem, const struct told *told,
			   int64_t wall)
{
	char host[256] = "";

	gethostname(host, sizeof host - 1);
	return json_pack("{s:s, s:s, s:b, s:o, s:o, s:{s:s, s:s, s:s, s:o}, s:{s:o, s:s}}", "id",
			 texts[duty].name, "status", *problem ? "firing" : "resolved", "repeat",
			 *problem && told->firing, "since", json_time(told->since), "time",
			 json_time(wall), "labels", "alertname", texts[duty].name, "severity",
			 texts[duty].severity, "subject", "leases", "node", json_text(host),
			 "annotations", "summary", json_text(*problem ? problem : "it works again"),
			 "action", texts[duty].action);
}

static int send_notice(struct receiver *receiver, json_t *notice, int64_t expires,
		       const atomic_bool *cancel)
{
	struct buf url = {0}, body = {0};
	struct http_response response;
	struct error err;
	int rc;

	if (receiver->alertmanager) {
		endpoint_url(&receiver->endpoint, "/api/v2/alerts", "/api/", &url);
		alarm_for_alertmanager(&body, notice, expires);
	} else {
		buf_puts(&url, receiver->endpoint.url);
		alarm_for_webhook(&body, notice);
	}
	rc = url.failed || body.failed
		     ? error_no_memory(&err)
		     : endpoint_send(&receiver->endpoint,
				     (struct http_call){
					     .url = url.data, .body = body.data, .cancel = cancel},
				     &response, &err);
	if (rc < 0)
		log_warning("cannot send an alarm to %s: %s", receiver->endpoint.name, err.text);
	json_decref(notice);
	buf_free(&url);
	buf_free(&body);
	return rc;
}

static bool is_due(const struct receiver *receiver, enum duty duty, bool firing, int64_t mono)
{
	const struct told *told = &receiver->told[duty];

	return firing != told->firing ||
	       (firing && mono - told->at >= (receiver->alertmanager ? MINUTE : HOUR));
}

void alarms_tell(struct alarms *alarms, const struct lease_renewer_status *status, struct instant now,
		 const atomic_bool *cancel)
{
	for (size_t i = 0; i < alarms->count; i++) {
		struct receiver *receiver = &alarms->receivers[i];

		for (int duty = 0; duty < DUTY_COUNT; duty++) {
			const char *problem = status->problems[duty].text;
			struct told *told = &receiver->told[duty];

			if (!is_due(receiver, duty, *problem, now.mono))
				continue;
			if (!told->firing)
				told->since = now.wall;
			if (send_notice(receiver, make_notice(duty, problem, told, now.wall),
					now.wall + alarms->lifetime, cancel) < 0)
				break;
			*told = (struct told){*problem, told->since, now.mono};
		}
	}
}
