#include "agent/probes/cables.h"

#include "base/text.h"
#include "model/topology.h"
#include "source/rdma/codes.h"

#define KEY "probe.cables"

struct key {
	char text[NAME_SIZE + SUBJECT_SIZE];
};

static struct key key_of(const struct code *code, const char *port)
{
	struct key key;

	TEXT_FORMAT(key.text, "%s %s", code->name, port);
	return key;
}

static const char *serial_now(const struct cables *cables, const char *name)
{
	const struct port *port = snapshot_port(agent_snapshot(cables->agent), name, NULL);

	return port ? port->cable.serial : "";
}

static bool is_about_cable(const struct finding *finding)
{
	return finding->code == &code_counter_rate || finding->code == &code_link_flap;
}

static bool follows_any(const struct cables *cables, const struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++)
		if (is_about_cable(&findings->items[i]))
			return true;
	return json_object_size(cables->serials);
}

void cables_follow(struct cables *cables, const struct judgement *judgement)
{
	const struct findings *findings = &judgement->findings;
	json_t *serials = follows_any(cables, findings) ? json_object() : NULL;
	int rc = serials ? 0 : -1;

	for (size_t i = 0; rc == 0 && i < findings->count; i++) {
		const struct finding *finding = &findings->items[i];
		struct key key = key_of(finding->code, finding->subject);
		const char *serial = json_get_text(cables->serials, key.text);

		if (!is_about_cable(finding))
			continue;
		/* A warning that has become critical is news about the cable that is there now. */
		if (!serial[0] ||
		    findings_find(&judgement->raised, finding->code, finding->subject))
			serial = serial_now(cables, finding->subject);
		if (serial[0])
			rc = json_object_set_new(serials, key.text, json_text(serial));
	}
	if (rc < 0 || json_equal(serials, cables->serials)) {
		json_decref(serials);
		return;
	}
	json_decref(cables->serials);
	cables->serials = serials;
	agent_store(cables->agent, KEY, serials, NULL);
}

bool cables_changed(const struct cables *cables, const struct code *code, const char *port)
{
	const char *before = json_get_text(cables->serials, key_of(code, port).text);
	const char *now = serial_now(cables, port);

	return before[0] && now[0] && !text_equal(before, now);
}

int cables_load(struct cables *cables, struct agent *agent, struct error *err)
{
	*cables = (struct cables){agent, agent_load(agent, KEY)};
	if (!cables->serials && !(cables->serials = json_object()))
		return error_no_memory(err);
	return 0;
}

void cables_free(struct cables *cables)
{
	json_decref(cables->serials);
}
