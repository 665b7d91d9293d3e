#include "cmd/ripstop/capture_agent.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "client/client.h"
#include "cmd/ripstop/open_findings.h"
#include "spec/layers.h"
#include "ticket/members.h"
#include "ticket/saved.h"

#define LEFT_OUT "the agent's findings are left out: "

static json_t *read_state_folder(const struct oneshot_options *options)
{
	char folder[PATH_MAX], journal[PATH_MAX];
	struct error err;
	json_t *stored;

	if (options->state_dir)
		TEXT_SET(folder, options->state_dir);
	else
		TEXT_FORMAT(folder, "%s" SPEC_STATE_DIR, options->root ? options->root : "");
	TEXT_FORMAT(journal, "%s/journal.db", folder);
	if (access(journal, F_OK) < 0 && (errno == ENOENT || errno == ENOTDIR))
		return NULL;
	if (!(stored = open_findings_stored(&(struct past){.state_dir = folder}, &err)))
		log_warning(LEFT_OUT "%s", err.text);
	return stored;
}

json_t *capture_ask_agent(const char *socket, const struct oneshot_options *options)
{
	struct client_call call = {.socket = socket, .path = "/v1/status"};
	/* The agent on the default socket watches this machine, and not another tree. */
	bool ask = !options->root || socket || getenv("RIPSTOP_SOCKET");
	struct error err;
	json_t *agent = ask ? client_ask_json(&call, &err) : NULL;

	if (!agent)
		agent = read_state_folder(options);
	if (!agent && ask && (socket || !call.no_agent))
		log_warning(LEFT_OUT "%s", err.text);
	return agent;
}

/*
 * An agent that is not running would still hold its latched findings, unless a reboot has ended
 * them. The capture's own reading is newer than any other finding that it stored.
 */
static json_t *still_latched(const json_t *stored, const struct snapshot *snapshot)
{
	bool rebooted = snapshot->boot_id[0] && member_is_known(stored, "boot_id") &&
			!member_is(stored, "boot_id", snapshot->boot_id);
	json_t *list = json_array(), *finding;
	int rc = 0;

	FOR_EACH_ITEM (json_object_get(stored, "findings"), finding)
		if (member_is_known(finding, "clears") &&
		    !(rebooted && strstr(json_get_text(finding, "clears"), "reboot")))
			rc |= json_array_append(list, finding);
	return json_unless_failed(list, rc);
}

static json_t *to_save(const json_t *agent, const struct oneshot *oneshot)
{
	json_t *open = member_is_known(agent, "verdict")
			       ? json_copy(json_object_get(agent, "findings"))
			       : still_latched(agent, oneshot->snapshot);
	json_t *saved =
		open ? saved_findings_create(open, &oneshot->judgement->findings, clock_wall())
		     : NULL;

	json_decref(open);
	return saved;
}

void capture_agent_findings(const json_t *agent, const struct oneshot *oneshot, struct buf *text,
			    enum verdict *verdict, struct buf *messages)
{
	struct judgement replayed = {.verdict = *verdict};
	json_t *saved;

	/* A capture of a capture keeps what the first one had. */
	if (oneshot->saved) {
		buf_json(text, oneshot->saved);
		return;
	}
	if (!agent)
		return;
	if (member_is_known(agent, "node") &&
	    !member_is(agent, "node", oneshot->snapshot->hostname)) {
		buf_puts(messages, "ripstop: warning: " LEFT_OUT "it watches another node, ");
		buf_clean(messages, json_get_text(agent, "node"));
		buf_putc(messages, '\n');
		return;
	}
	saved = to_save(agent, oneshot);
	buf_json(text, saved);
	text->failed |= saved_findings_replay(saved, &replayed, NULL) < 0;
	*verdict = replayed.verdict;
	judgement_free(&replayed);
	json_decref(saved);
}
