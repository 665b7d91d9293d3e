#include "model/event_filter.h"

#include <string.h>

#include "base/text.h"

/* tests/e2e/test_events.py holds this list against the sources and the manual. */
const char *const event_kinds[] = {
	"agent_started",
	"agent_stopped",
	"breaker_reset",
	"breaker_tripped",
	"clear_requested",
	"config_changed",
	"config_refused",
	"events_lost",
	"far_end_changed",
	"finding_cleared",
	"finding_raised",
	"job_action",
	"job_action_failed",
	"job_action_refused",
	"journal_damaged",
	"maintenance_ended",
	"maintenance_started",
	"node_adopted",
	"node_empty",
	"node_found_back",
	"node_held",
	"node_hold_ended",
	"node_latched",
	"node_left_alone",
	"node_left_out",
	"node_put_back",
	"node_rebooted",
	"node_reworded",
	"node_stepped_back",
	"node_taken_out",
	"node_unlatched",
	"node_used_unfit",
	"oom_kill",
	"part_replaced",
	"probe_finished",
	"probe_stopped",
	"return_check_failed",
	"return_check_passed",
	"scheduler_failed",
	"scheduler_recovered",
	"spec_changed",
	"spec_refused",
	"storage_failed",
	"storage_restored",
	"watch_died",
	"watch_ended",
	"watch_resumed",
	"watch_stalled",
	"watch_suspended",
	NULL,
};

/* A name that holds the word, as node_rebooted does "reboot", is nearer than any misspelling. */
static const char *nearest(const char *word, const char *const *names)
{
	for (const char *const *name = names; strlen(word) >= 3 && *name; name++)
		if (strcasestr(*name, word))
			return *name;
	return text_nearest(word, names);
}

int event_filter_check(const struct event_filter *filter, struct error *err)
{
	const char *kind = filter->kind, *code = filter->code, *codes[MOST_CODES + 1];

	code_list_names(codes);
	if (kind && name_index(event_kinds, kind) < 0) {
		if (code_find(kind))
			return error_set(err, "%s is a finding's code; use --code", kind);
		return error_set(err, "no event has the kind '%.80s'; did you mean '%s'?", kind,
				 nearest(kind, event_kinds));
	}
	if (code && !code_find(code)) {
		if (name_index(event_kinds, code) >= 0)
			return error_set(err, "%s is a kind of event; use --kind", code);
		return error_set(err, "no finding has the code '%.80s'; did you mean '%s'?", code,
				 nearest(code, codes));
	}
	if (filter->subject && !filter->subject[0])
		return error_set(err,
				 "the subject is empty; name a port, a PCI address or a serial");
	/* One day given for both would be its first millisecond alone. */
	if (filter->until && (filter->until < filter->since ||
			      (filter->until == filter->since && filter->since % MINUTE == 0)))
		return error_set(err,
				 "--until (%s) is not after --since (%s); a day without a time "
				 "means its start",
				 clock_format(filter->until).text,
				 clock_format(filter->since).text);
	return 0;
}

static bool has_word(const json_t *list, const char *word)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		if (json_is_string(json_array_get(list, i)) &&
		    text_equal(json_string_value(json_array_get(list, i)), word))
			return true;
	return false;
}

/* A port is also hit by a fault of its adapter, and by a `port_count` that lists the adapter. */
static bool is_about_device(const json_t *event, const char *port)
{
	char device[SUBJECT_SIZE];
	size_t len = strcspn(port, ":");

	TEXT_FORMAT(device, "%.*s", (int)len, port);
	if (!len || strncmp(json_get_text(event, "subject"), port, len + 1) == 0)
		return false;
	return text_equal(json_get_text(event, "device"), device) ||
	       (text_equal(json_get_text(event, "code"), code_port_count.name) &&
		has_word(json_object_get(event, "affects"), device));
}

bool event_is_about(const json_t *event, const char *subject)
{
	static const char *const names[] = {"subject",	       "device", "netdev", "pci", "serial",
					    "previous_serial", "cable",	 "uuid",   NULL};

	for (const char *const *name = names; *name; name++)
		if (text_equal(json_get_text(event, *name), subject))
			return true;
	return is_about_device(event, subject);
}

static bool has(const json_t *event, const char *key, const char *wanted)
{
	return !wanted || text_equal(json_get_text(event, key), wanted);
}

bool event_filter_passes(const struct event_filter *filter, const json_t *event)
{
	int64_t time = filter->since || filter->until ? json_get_time(event, "time", 0) : 0;

	return time >= filter->since && (!filter->until || time <= filter->until) &&
	       has(event, "kind", filter->kind) && has(event, "code", filter->code) &&
	       has(event, "job", filter->job) &&
	       (!filter->subject || event_is_about(event, filter->subject));
}
