/* The changes of the memory that are recorded as events. Some also start or end an alarm. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "enforce/pass_steps.h"
#include "model/event.h"

#define ALARM_BREAKER "RipstopBreakerTripped"
#define ALARM_BOUNCING "RipstopNodeBouncing"

json_t *pass_event(struct enforce_pass *pass, const char *kind, const char *format, ...)
{
	char words[1024], message[sizeof(words) + 16];
	json_t *event;
	va_list args;

	va_start(args, format);
	vsnprintf(words, sizeof(words), format, args);
	va_end(args);
	TEXT_FORMAT(message, "%s%s", pass->memory.dry_run ? "dry run: " : "", words);
	event = event_create(kind, pass->clock(), message);
	json_object_set_new(event, "scheduler", json_string(pass->scheduler->type->name));
	json_object_set_new(event, "reason", json_text(pass->memory.mark.reason));
	json_object_set_new(event, "dry_run", json_boolean(pass->memory.dry_run));
	if (!pass->events)
		pass->events = json_array();
	return json_array_append_new(pass->events, event) == 0 ? event : NULL;
}

static void set_alarm(const struct enforce_pass *pass, json_t *event, const char *name, bool on)
{
	if (!event || pass->memory.dry_run)
		return;
	if (on)
		event_start_alarm(event, name, pass->scheduler->type->name, SEVERITY_CRITICAL);
	else
		event_end_alarm(event, name, pass->scheduler->type->name);
}

void pass_trip_breaker(struct enforce_pass *pass)
{
	const struct breaker_state *state = &pass->breaker;
	bool broken = pass->facts.broken, own_limit = broken && pass->policy->limits.separate;
	json_t *event;

	if (pass->memory.blocked)
		return;
	pass->memory.blocked = true;
	event = pass_event(
		pass, EVENT_BREAKER_TRIPPED,
		"%s stays in service although %s: Ripstop may keep only %zu of %zu nodes out. "
		"%s, or raise enforce.max_out%s",
		pass->scheduler->node, *pass->facts.message ? pass->facts.message : "it was unfit",
		own_limit ? state->allowed_broken : state->allowed, state->nodes,
		broken ? "Repair the broken ones" : "Look for a bad spec or a dead switch",
		own_limit ? "_broken" : "");
	set_alarm(pass, event, ALARM_BREAKER, true);
}

void pass_reset_breaker(struct enforce_pass *pass)
{
	json_t *event;

	if (!pass->memory.blocked)
		return;
	pass->memory.blocked = false;
	event = pass_event(pass, EVENT_BREAKER_RESET, "the breaker no longer keeps %s in service",
			   pass->scheduler->node);
	set_alarm(pass, event, ALARM_BREAKER, false);
}

void pass_latch(struct enforce_pass *pass)
{
	json_t *event = pass_event(pass, EVENT_NODE_LATCHED,
				   "%s has gone out %lld times within %s, and now stays out; "
				   "repair it, then run: ripstop clear " LATCH_CODE,
				   pass->scheduler->node, (long long)pass->policy->bounce_count,
				   units_format_duration(pass->policy->bounce_within).text);

	pass->memory.latched = true;
	set_alarm(pass, event, ALARM_BOUNCING, true);
}

void pass_unlatch(struct enforce_pass *pass, const char *why)
{
	json_t *event;

	if (!pass->memory.latched)
		return;
	pass->memory.latched = false;
	memset(pass->memory.returns, 0, sizeof(pass->memory.returns));
	event = pass_event(pass, EVENT_NODE_UNLATCHED, "%s is no longer kept out for bouncing: %s",
			   pass->scheduler->node, why);
	set_alarm(pass, event, ALARM_BOUNCING, false);
}

void pass_end_hold(struct enforce_pass *pass, const char *why)
{
	if (!*pass->memory.held)
		return;
	pass_event(pass, EVENT_NODE_HOLD_ENDED, "%s is no longer kept out for %s: %s",
		   pass->scheduler->node, pass->memory.held, why);
	pass->memory.held[0] = '\0';
}
