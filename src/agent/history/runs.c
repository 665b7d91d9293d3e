#include "agent/history/runs.h"

#include <errno.h>

#include "base/text.h"
#include "model/history.h"
#include "spec/spec.h"

#define STATE_KEY "run"

/*
 * The boot is taken from the judge's memory, because an older release keeps that up to date too,
 * and it is stored in one transaction with node_rebooted.
 */
static int load_boot_id(struct runs *runs, struct recorder *recorder)
{
	json_t *memory = recorder_load(recorder, "judge");

	if (!memory && errno == ENOMEM)
		return -1;
	TEXT_SET(runs->boot_id, json_get_text(memory, "boot_id"));
	json_decref(memory);
	return 0;
}

int runs_load(struct runs *runs, struct recorder *recorder)
{
	json_t *stored = recorder_load(recorder, STATE_KEY);

	if (!stored && errno == ENOMEM)
		return -1;
	runs->unfinished = json_is_true(json_object_get(stored, "running"));
	runs->knows_spec = json_object_get(stored, "spec");
	TEXT_SET(runs->spec, json_get_text(stored, "spec"));
	json_decref(stored);
	return load_boot_id(runs, recorder);
}

static void store(const struct runs *runs, struct recorder *recorder, bool running)
{
	json_t *state = json_pack("{s:i, s:b}", "version", 1, "running", running);

	recorder_set(recorder, STATE_KEY,
		     runs->knows_spec ? json_with(state, "spec", json_text(runs->spec)) : state);
}

static json_t *reboot_event(const struct runs *runs, const struct judge_input *input)
{
	const struct snapshot *snapshot = input->snapshot;
	int64_t booted = input->now.wall - snapshot->uptime;
	bool dated = snapshot->uptime != UNKNOWN;
	char message[256] = "the node has rebooted";
	json_t *event;

	if (dated)
		TEXT_FORMAT(message, "the node booted at %s", clock_format(booted).text);
	if (snapshot->kernel[0])
		TEXT_APPEND(message, ", into Linux %s", snapshot->kernel);
	event = event_create(EVENT_NODE_REBOOTED, input->now.wall, message);
	event = json_with(event, "booted", dated ? json_time(booted) : json_null());
	event = json_with(event, "kernel", json_text(snapshot->kernel));
	event = json_with(event, "boot_id", json_text(snapshot->boot_id));
	return json_with(event, "previous", json_text(runs->boot_id));
}

static json_t *start_event(const struct runs *runs, bool rebooted, int64_t wall)
{
	char message[256] = "ripstopd " RIPSTOP_VERSION " started";
	json_t *event;

	if (runs->unfinished)
		TEXT_APPEND(message, "; its last run has no recorded stop, as after %s",
			    rebooted ? "a crash of the node or a power cut" : "a crash or a kill");
	event = event_create(EVENT_AGENT_STARTED, wall, message);
	event = json_with(event, "version", json_string(RIPSTOP_VERSION));
	return json_with(event, "after_crash", json_boolean(runs->unfinished));
}

struct run_news runs_update(struct runs *runs, struct recorder *recorder,
			    const struct judge_input *input)
{
	const char *boot_id = input->snapshot->boot_id,
		   *spec = input->spec ? input->spec->digest : "";
	bool other_spec =
		!input->spec_error && (!runs->knows_spec || !text_equal(runs->spec, spec));
	struct run_news news = {
		.rebooted = boot_id[0] && runs->boot_id[0] && !text_equal(boot_id, runs->boot_id),
		.new_spec = other_spec && runs->knows_spec,
	};

	if (news.rebooted)
		recorder_add(recorder, reboot_event(runs, input));
	if (boot_id[0])
		TEXT_SET(runs->boot_id, boot_id);
	if (!runs->started)
		recorder_add(recorder, start_event(runs, news.rebooted, input->now.wall));
	if (other_spec) {
		runs->knows_spec = true;
		TEXT_SET(runs->spec, spec);
	}
	if (other_spec || !runs->started)
		store(runs, recorder, true);
	runs->started = true;
	return news;
}

void runs_stop(struct runs *runs, struct recorder *recorder)
{
	if (!runs->started)
		return;
	runs->started = false;
	recorder_add(recorder, event_create(EVENT_AGENT_STOPPED, clock_wall(), "ripstopd stopped"));
	store(runs, recorder, false);
}
