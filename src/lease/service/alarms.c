#include "lease/service/alarms.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/log.h"
#include "base/text.h"

#define REPEAT_EVERY HOUR
/* Alertmanager forgets its alerts when it restarts. */
#define REFRESH_EVERY MINUTE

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

int alarms_open(struct alarms *alarms, const struct lease_config *config, struct error *err)
{
	const struct yaml *to = yaml_get(config->alarms, "to");

	alarms->lifetime = 10 * MINUTE + 2 * config->check_every;
	if (yaml_map(config->alarms, TEXTS("to"), err) < 0)
		return -1;
	for (size_t i = 0; i < yaml_count(to); i++) {
		struct receiver *receiver = ARRAY_PUSH(alarms->receivers, alarms->count);

		if (!receiver)
			return error_no_memory(err);
		if (receiver_open(receiver, yaml_item(to, i), "/api/", err) < 0)
			return -1;
	}
	return 0;
}

void alarms_close(struct alarms *alarms)
{
	for (size_t i = 0; i < alarms->count; i++)
		receiver_close(&alarms->receivers[i]);
	free(alarms->receivers);
}

/* A notice as alarm/alarm.h describes it. `alarm` is the state before this round. */
static json_t *make_notice(enum duty duty, const struct duty_alarm *alarm, const char *problem,
			   bool quiet, int64_t wall)
{
	char host[256] = "";

	gethostname(host, sizeof host - 1);
	/* clang-format off */
	return json_pack("{s:s, s:s, s:b, s:b, s:o, s:o, s:{s:s, s:s, s:s, s:o}, s:{s:o, s:s}}",
			 "id", texts[duty].name,
			 "status", *problem ? "firing" : "resolved",
			 "repeat", *problem && alarm->firing,
			 "quiet", quiet,
			 "since", json_time(alarm->since),
			 "time", json_time(wall),
			 "labels",
				"alertname", texts[duty].name,
				"severity", texts[duty].severity,
				"subject", "leases",
				"node", json_text(host),
			 "annotations",
				"summary", json_text(*problem ? problem : "it works again"),
				"action", texts[duty].action);
	/* clang-format on */
}

/* Appends the duty's notice, if one is due. Without memory, the next round tries again. */
static void update_duty(enum duty duty, struct duty_alarm *alarm, const char *problem,
			struct instant now, json_t *notices)
{
	bool failing = *problem;
	bool due =
		failing != alarm->firing || (failing && now.mono - alarm->sent_at >= REPEAT_EVERY);

	if (!due && !(failing && now.mono - alarm->refreshed_at >= REFRESH_EVERY))
		return;
	if (!alarm->firing)
		alarm->since = now.wall;
	if (json_array_append_new(notices, make_notice(duty, alarm, problem, !due, now.wall)) < 0) {
		log_error("out of memory: an alarm is late");
		return;
	}
	alarm->firing = failing;
	alarm->refreshed_at = now.mono;
	if (due)
		alarm->sent_at = now.mono;
}

void alarms_update(struct alarms *alarms, const struct lease_renewer_status *status,
		   struct instant now, const atomic_bool *cancel)
{
	json_t *notices = json_array();

	for (int i = 0; i < DUTY_COUNT; i++)
		update_duty(i, &alarms->duties[i], status->problems[i].text, now, notices);
	for (size_t i = 0; i < alarms->count; i++) {
		struct receiver *receiver = &alarms->receivers[i];

		receiver_add(receiver, notices);
		/* The rounds set the pace of retries, so the outbox's own pause is not used. */
		if (receiver_begin(receiver, now.wall + alarms->lifetime)) {
			receiver_send(receiver, cancel);
			receiver_finish(receiver);
		}
	}
	json_decref(notices);
}
