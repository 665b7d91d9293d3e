/*
 * The judge only knows that a finding is no longer raised. The reason given is the first of these
 * that has just happened: a request to clear it, a new part in its place, another finding about the
 * same part, a reboot, a new spec, or the end of its time. Otherwise a reading has cleared it.
 */
#include "agent/history/causes.h"

#include "agent/history/hardware.h"
#include "base/text.h"
#include "judge/meter.h"
#include "source/history/codes.h"
#include "source/probe/codes.h"
#include "source/report/codes.h"

/* A finding that outlasts a new part by this much was not cured by it. */
#define NEW_PART_SETTLES (10 * MINUTE)

static const json_t *cable_of(const struct causes *causes, const struct finding *finding)
{
	json_t *json = finding_to_json(finding);
	struct subject_text port = finding_culprit(json);

	json_decref(json);
	return hardware_cable_of(causes->hardware, port.text, finding->pci);
}

static json_t *event_with_cable(const char *kind, const struct causes *causes,
				const struct finding *finding, int64_t wall)
{
	const char *serial = json_get_text(cable_of(causes, finding), "serial");
	json_t *event = event_of_finding(kind, wall, finding);

	return serial[0] ? json_with(event, "cable", json_text(serial)) : event;
}

json_t *causes_raised(const struct causes *causes, const struct judgement *judgement,
		      const struct finding *finding, int64_t wall)
{
	json_t *event = event_with_cable(EVENT_FINDING_RAISED, causes, finding, wall);
	const char *during = causes->maintenance	? "maintenance"
			     : judgement->in_boot_grace ? "boot"
			     : causes->new_spec		? "spec"
							: NULL;

	return during ? json_with(event, "during", json_string(during)) : event;
}

static bool is_requested(const struct request *request, const struct finding *finding)
{
	const char *name = request->subject;

	return request->code == finding->code &&
	       (!name[0] || text_equal(name, finding->subject) ||
		text_equal(name, finding->device) || text_equal(name, finding->pci));
}

static bool is_new(const json_t *part, const struct finding *finding, int64_t wall)
{
	int64_t at = hardware_replaced_at(part);

	return at > finding->since && wall - at <= NEW_PART_SETTLES;
}

static bool has_new_part(const struct causes *causes, const struct finding *finding, int64_t wall)
{
	bool of_cable = finding->code->flags & (CODE_FROM_SWITCH | CODE_OF_PORT) ||
			finding->code == &code_repeat_offender;

	return is_new(hardware_card_at(causes->hardware, finding->pci), finding, wall) ||
	       (of_cable && is_new(cable_of(causes, finding), finding, wall));
}

static bool is_superseded(const struct judgement *judgement, const struct finding *finding)
{
	for (size_t i = 0; i < judgement->raised.count; i++) {
		const struct finding *other = &judgement->raised.items[i];

		if (other->severity >= finding->severity &&
		    (text_equal(other->subject, finding->subject) ||
		     text_equal(other->subject, finding->group) ||
		     (other->pci[0] && text_equal(other->pci, finding->pci))))
			return true;
	}
	return false;
}

/* Such a warning says "after 1h without it". One of a rate needs readings within its limit. */
static bool can_expire(const struct finding *finding)
{
	return finding->code == &code_repeat_offender ||
	       (text_starts(finding->clears, "after ") &&
		!text_equal(finding->clears, CLEARS_WHEN_QUIET));
}

static const char *why_cleared(const struct causes *causes, const struct judgement *judgement,
			       const struct finding *finding, int64_t wall)
{
	if (is_requested(&causes->request, finding))
		return causes->request.by[0] ? WHY_CLEAR : WHY_READING;
	if (finding->code == &code_reported)
		return WHY_EXPIRED;
	if (has_new_part(causes, finding, wall))
		return WHY_NEW_PART;
	/* Neither a reboot nor a spec ends it, but a probe that passes, or a warning's time. */
	if (code_is_probe(finding->code))
		return can_expire(finding) && !causes->probed ? WHY_EXPIRED : WHY_READING;
	if (is_superseded(judgement, finding))
		return WHY_SUPERSEDED;
	if (causes->rebooted_at > finding->since && finding->code != &code_repeat_offender)
		return WHY_REBOOT;
	if (causes->new_spec)
		return WHY_SPEC;
	return can_expire(finding) ? WHY_EXPIRED : WHY_READING;
}

json_t *causes_cleared(const struct causes *causes, const struct judgement *judgement,
		       const struct finding *finding, int64_t wall)
{
	const char *why = why_cleared(causes, judgement, finding, wall);
	json_t *event = json_with(event_with_cable(EVENT_FINDING_CLEARED, causes, finding, wall),
				  "why", json_string(why));

	return text_equal(why, WHY_CLEAR) ? json_with(event, "by", json_text(causes->request.by))
					  : event;
}
