#include "enforce/facts.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"

#define BOOT_TAG " (boot "
/* The default of the spec's flap.clear_after. */
#define FLAP_CLEAR_TIME (30 * MINUTE)

/* A latched fault ranks first: if the journal is lost, the reason is its only record. */
static int rank(const struct finding *finding)
{
	unsigned flags = finding->code->flags;

	return (flags & CODE_LATCHED ? 4 : 0) + (finding->broken ? 2 : 0) +
	       (flags & CODE_HAS_XID ? 1 : 0);
}

/* The findings come worst first, and only those of the worst severity count. */
static void describe_faults(struct enforce_facts *facts, const struct findings *findings)
{
	const struct finding *lead = &findings->items[0];
	bool unfit = facts->verdict == VERDICT_UNFIT;
	size_t count = 0;

	facts->only_ports = unfit;
	for (; count < findings->count && findings->items[count].severity == lead->severity;
	     count++) {
		const struct finding *finding = &findings->items[count];

		facts->broken |= unfit && finding->broken;
		facts->only_ports &= cause_is(finding->code->name, CODE_FROM_BOOT);
		if (rank(finding) > rank(lead))
			lead = finding;
	}
	TEXT_FORMAT(facts->cause, "%s %s", lead->code->name, lead->subject);
	TEXT_FORMAT(facts->message, "%s %s", lead->subject, lead->message);
	TEXT_FORMAT(facts->aliases, "%s %s", lead->device, lead->pci);
	if (lead->code->flags & CODE_HAS_XID && lead->xid > 0)
		TEXT_APPEND(facts->details, " (Xid %d)", lead->xid);
	if (count > 1)
		TEXT_APPEND(facts->details, " (%zu more)", count - 1);
	if (*facts->boot && cause_is(facts->cause, CODE_ENDS_AT_REBOOT))
		TEXT_APPEND(facts->details, BOOT_TAG "%s)", facts->boot);
}

static void clean(struct enforce_facts *facts)
{
	text_clean(facts->message);
	text_clean(facts->details);
	reason_clean(facts->cause);
}

struct enforce_facts enforce_facts_of(const struct judgement *judgement,
				      const struct snapshot *snapshot)
{
	struct enforce_facts facts = {
		.verdict = judgement->verdict,
		.has_spec = judgement->has_spec,
		.in_boot_grace = judgement->in_boot_grace,
		.incomplete = judgement->incomplete,
		.uptime = snapshot->uptime,
	};

	TEXT_SET(facts.boot, snapshot->boot_id);
	reason_clean(facts.boot);
	if (facts.verdict == VERDICT_UNKNOWN)
		TEXT_SET(facts.message, judgement->reason);
	else if (facts.verdict != VERDICT_FIT && judgement->findings.count)
		describe_faults(&facts, &judgement->findings);
	clean(&facts);
	return facts;
}

bool enforce_facts_reboot_ended(const struct enforce_facts *facts, const char *fault, int64_t since,
				int64_t now)
{
	const char *tag = strstr(fault, BOOT_TAG);
	bool rebooted = facts->uptime != UNKNOWN && now - facts->uptime > since;

	/*
	 * The boot id is preferred, since a diskless node's clock is often wrong just after boot.
	 */
	if (tag && *facts->boot)
		rebooted = !text_starts(tag + strlen(BOOT_TAG), facts->boot);
	return rebooted &&
	       (cause_is(fault, CODE_ENDS_AT_REBOOT) ||
		(cause_is(fault, CODE_ENDS_WHEN_CALM) && facts->uptime >= FLAP_CLEAR_TIME));
}

bool enforce_facts_good(const struct enforce_facts *facts)
{
	return facts->has_spec &&
	       (facts->verdict == VERDICT_FIT || facts->verdict == VERDICT_DEGRADED);
}

bool enforce_facts_bad(const struct enforce_facts *facts)
{
	return facts->has_spec && facts->verdict == VERDICT_UNFIT;
}

bool enforce_facts_equal(const struct enforce_facts *a, const struct enforce_facts *b)
{
	return a->verdict == b->verdict && a->has_spec == b->has_spec &&
	       a->incomplete == b->incomplete && a->in_boot_grace == b->in_boot_grace &&
	       a->in_maintenance == b->in_maintenance && a->hold_down_done == b->hold_down_done &&
	       a->checked == b->checked && a->oneshot == b->oneshot &&
	       a->take_only == b->take_only && text_equal(a->cause, b->cause) &&
	       a->broken == b->broken && text_equal(a->details, b->details) &&
	       text_equal(a->boot, b->boot) && a->maintenance_drains == b->maintenance_drains &&
	       text_equal(a->maintenance_reason, b->maintenance_reason) &&
	       a->links_unproven == b->links_unproven && a->probe_due == b->probe_due &&
	       a->check_failed == b->check_failed && a->journal_lost == b->journal_lost;
}

json_t *enforce_facts_to_json(const struct enforce_facts *facts)
{
	/* clang-format off */
	return json_pack("{s:i, s:s, s:b, s:b, s:b, s:o, s:o, s:b, s:b, s:o, s:o, s:I, s:b, s:o, s:I,"
			 " s:I, s:b, s:b}",
			 "version", 1,
			 "verdict", verdict_names[facts->verdict],
			 "has_spec", facts->has_spec,
			 "in_boot_grace", facts->in_boot_grace,
			 "in_maintenance", facts->in_maintenance,
			 "cause", json_text(facts->cause),
			 "message", json_text(facts->message),
			 "broken", facts->broken,
			 "only_ports", facts->only_ports,
			 "details", json_text(facts->details),
			 "boot", json_text(facts->boot),
			 "uptime_ms", (json_int_t)facts->uptime,
			 "maintenance_drains", facts->maintenance_drains,
			 "maintenance_reason", json_text(facts->maintenance_reason),
			 "journal_lost", (json_int_t)facts->journal_lost,
			 "agent_started", (json_int_t)facts->agent_started,
			 "unstored", facts->unstored,
			 "incomplete", facts->incomplete);
	/* clang-format on */
}

int enforce_facts_from_json(struct enforce_facts *facts, const json_t *json, struct error *err)
{
	int verdict = name_index(verdict_names, json_get_text(json, "verdict"));

	if (json_get_int(json, "version", 0) != 1 || verdict < 0)
		return error_set(err, "expected a verdict in version 1 of the format; "
				      "are ripstop and ripstopd of the same release?");
	*facts = (struct enforce_facts){
		.verdict = (enum verdict)verdict,
		.has_spec = json_is_true(json_object_get(json, "has_spec")),
		.in_boot_grace = json_is_true(json_object_get(json, "in_boot_grace")),
		.in_maintenance = json_is_true(json_object_get(json, "in_maintenance")),
		.broken = json_is_true(json_object_get(json, "broken")),
		.only_ports = json_is_true(json_object_get(json, "only_ports")),
		.uptime = json_get_int(json, "uptime_ms", UNKNOWN),
		.maintenance_drains = json_is_true(json_object_get(json, "maintenance_drains")),
		.journal_lost = json_get_int(json, "journal_lost", 0),
		.agent_started = json_get_int(json, "agent_started", 0),
		.unstored = json_is_true(json_object_get(json, "unstored")),
		.incomplete = json_is_true(json_object_get(json, "incomplete")),
	};
	TEXT_SET(facts->details, json_get_text(json, "details"));
	TEXT_SET(facts->boot, json_get_text(json, "boot"));
	TEXT_SET(facts->maintenance_reason, json_get_text(json, "maintenance_reason"));
	TEXT_SET(facts->cause, json_get_text(json, "cause"));
	TEXT_SET(facts->message, json_get_text(json, "message"));
	clean(facts);
	return 0;
}
