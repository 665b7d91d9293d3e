/*
 * A held finding whose subject is a judged port is tied to that card at its first judgement. From
 * then on it takes the port's present name, group and spares. While the card is gone the finding
 * stays open for some minutes, unless another card has its place. After that it is `away`: it is
 * not raised, but returns with the card for as long as the port's history is kept.
 */
#include "source/report/held.h"

#include <sys/param.h>

#include "inventory/history.h"
#include "inventory/severity.h"
#include "inventory/subjects.h"

static struct judged_port *find_port(struct evaluation *evaluation, const struct held *held)
{
	struct port_history card = {.number = held->port};
	struct judged_port *found = NULL;

	TEXT_SET(card.device, held->finding.device);
	TEXT_SET(card.pci, held->finding.pci);
	TEXT_SET(card.serial, held->finding.serial);
	TEXT_SET(card.guid, held->guid);
	/* The name decides between two cards that show the same serial number. */
	FOR_EACH_JUDGED_PORT (evaluation, judged) {
		bool named = text_equal(judged->port->name, held->finding.subject);

		if (held->judged ? history_is_of(&card, judged) && (named || !found) : named)
			found = judged;
	}
	return found;
}

static void follow_port(struct evaluation *evaluation, struct held *held,
			const struct judged_port *judged)
{
	const struct finding *old = &held->finding;
	struct finding now = finding_about_port(evaluation, old->code, judged);

	evaluation->memory->changed |= held->away || !text_equal(now.subject, old->subject);
	now.severity = old->severity;
	now.repair = old->repair;
	now.broken = old->broken;
	TEXT_SET(now.expected, old->expected);
	TEXT_SET(now.observed, old->observed);
	TEXT_SET(now.message, old->message);
	TEXT_SET(now.action, old->action);
	TEXT_SET(now.clears, old->clears);
	if (!now.serial[0]) /* it cannot be read at present */
		TEXT_SET(now.serial, old->serial);
	held->finding = now;
	held->port = judged->port->number;
	held->away = false;
	TEXT_SET(held->guid, judged->device->guid);
}

static void raise_on_port(struct evaluation *evaluation, const struct held *held,
			  struct judged_port *judged)
{
	enum severity max_severity = held->max_severity;
	enum severity severity = MIN(evaluation_severity(evaluation, &held->finding), max_severity);

	/* Only groups can say that a port matters less than others. */
	if (evaluation->spec_unknown || (evaluation->spec && evaluation->spec->group_count))
		max_severity = port_max_severity(evaluation, judged, severity);
	evaluation_raise(evaluation, &held->finding, MIN(severity, max_severity));
}

/* Returns whether the finding is still to be held. */
static bool judge_absent(struct evaluation *evaluation, struct held *held)
{
	const struct finding *finding = &held->finding;
	const struct port_history *history =
		history_of_absent(evaluation->memory, finding->device, held->port);
	bool away = !history || !history_may_return(evaluation, history);

	evaluation->memory->changed |= away != held->away;
	held->away = away;
	if (!away)
		evaluation_keep_open(evaluation, finding->code, finding->subject);
	return history;
}

/* Returns whether the finding is still to be held. */
static bool judge_one(struct evaluation *evaluation, struct held *held)
{
	const struct finding *finding = &held->finding;
	bool devices_unknown = evaluation->snapshot->unreadable[0];
	int64_t now = evaluation->memory->clock;
	struct judged_port *judged;

	if (held->judged && held->ttl && now - held->at >= held->ttl)
		return false;
	if (held->port && (devices_unknown || evaluation->spec_unknown) &&
	    (held->away || evaluation_keep_open(evaluation, finding->code, finding->subject)))
		return true;
	judged = find_port(evaluation, held);
	if (!held->judged)
		held->at = now;
	held->judged = true;
	if (judged) {
		follow_port(evaluation, held, judged);
		raise_on_port(evaluation, held, judged);
	} else if (!held->port) {
		evaluation_raise(evaluation, finding, held->max_severity);
	} else if (!devices_unknown) {
		return judge_absent(evaluation, held);
	}
	return true;
}

void judge_held(struct evaluation *evaluation)
{
	struct held_list *list = &evaluation->memory->held;

	for (size_t i = list->count; i--;) {
		if (judge_one(evaluation, &list->items[i]))
			continue;
		ARRAY_REMOVE(list->items, list->count, i);
		evaluation->memory->changed = true;
	}
}
