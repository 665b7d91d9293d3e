#include "fleet/diff.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/table.h"
#include "base/text.h"
#include "fleet/outcomes.h"
#include "fleet/peers.h"
#include "fleet/traits.h"
#include "fleet/tree.h"

enum { MOST_NAMED = 4 };
enum { UNREACHABLE, ANSWERED };
static const struct outcome_word words[] = {{"unknown"}, {"answered"}, {0}};

struct diff {
	const struct targets *targets;
	struct outcomes outcomes; /* each answering node's remark is the digest of its spec */
	size_t *answered, answered_count;
	struct peers *peers;
};

static int on_status(void *arg, const struct answer *answer)
{
	struct diff *diff = arg;
	const json_t *spec = json_object_get(answer->json, "spec");
	char digest[64];

	/* Skips a node that did not answer the first request, to avoid a second timeout. */
	if (!answer->response)
		return outcomes_set(&diff->outcomes, answer->node, UNREACHABLE, answer->failure);
	diff->answered[diff->answered_count++] = answer->node;
	TEXT_SET(digest, json_is_null(json_object_get(spec, "digest"))
				 ? "none"
				 : json_get_text(spec, "digest"));
	return outcomes_set(&diff->outcomes, answer->node, ANSWERED, digest);
}

static int on_ports(void *arg, const struct answer *answer)
{
	struct diff *diff = arg;
	const char *digest = diff->outcomes.items[answer->node].remark;

	if (!json_is_array(json_object_get(answer->json, "ports")))
		return outcomes_set(
			&diff->outcomes, answer->node, UNREACHABLE,
			answer->failure ? answer->failure
					: "the answer lists no ports; is that a Ripstop agent?");
	return peers_add(diff->peers, diff->targets->items[answer->node].name, answer->json,
			 digest ? digest : "");
}

static json_t *unreachable_of(const struct diff *diff)
{
	json_t *groups = outcomes_groups(&diff->outcomes, "verdict");
	size_t count = json_array_size(groups);

	while (count && text_equal(json_get_text(json_array_get(groups, count - 1), "verdict"),
				   words[ANSWERED].text))
		json_array_remove(groups, --count);
	return groups;
}

static json_t *gather(struct diff *diff, const struct fleet *fleet, struct error *err)
{
	const struct question status = {
		.doing = "asking for specs",
		.path = "/v1/status",
		.members = TEXTS("version", "spec"),
		.answered = on_status,
		.arg = diff,
	};
	const char *members[TRAITS_MOST_MEMBERS];
	struct question ports = {
		.doing = "asking for ports",
		.path = "/v1/ports",
		.members = members,
		.nodes = diff->answered,
		.answered = on_ports,
		.arg = diff,
	};
	json_t *result;

	if (fleet_ask(fleet, &status, err) < 0)
		return NULL;
	traits_list_members(members);
	ports.node_count = diff->answered_count;
	if (fleet_ask(fleet, &ports, err) < 0)
		return NULL;
	result = json_pack("{s:i, s:o, s:o}", "version", 1, "kinds", peers_compare(diff->peers),
			   "unreachable", unreachable_of(diff));
	if (!result)
		error_no_memory(err);
	return result;
}

json_t *diff_run(const struct fleet *fleet, bool links, struct error *err)
{
	struct diff diff = {
		.targets = &fleet->targets,
		.answered = calloc(fleet->targets.count, sizeof(size_t)),
		.peers = peers_create(links),
	};
	json_t *result = NULL;

	if (!diff.answered || !diff.peers)
		error_no_memory(err);
	else if (outcomes_init(&diff.outcomes, &fleet->targets, words, err) == 0)
		result = gather(&diff, fleet, err);
	outcomes_free(&diff.outcomes);
	peers_destroy(diff.peers);
	free(diff.answered);
	return result;
}

enum verdict diff_verdict(const json_t *diff)
{
	const json_t *kinds = json_object_get(diff, "kinds");

	if (json_array_size(json_object_get(diff, "unreachable")))
		return VERDICT_UNKNOWN;
	for (size_t i = 0; i < json_array_size(kinds); i++)
		if (json_array_size(json_object_get(json_array_get(kinds, i), "differences")))
			return VERDICT_DEGRADED;
	return VERDICT_FIT;
}

static void put_difference(struct table *table, const json_t *difference)
{
	const json_t *subjects = json_object_get(difference, "subjects");
	const char *usual = json_get_text(difference, "usual");
	char where[128], others[192] = "no majority";
	size_t named = 1;

	TEXT_SET(where, json_string_value(json_array_get(subjects, 0)));
	/* Of a missing part, the name is all that there is to say. */
	while (text_equal(json_get_text(difference, "value"), "missing") &&
	       named < MIN(json_array_size(subjects), MOST_NAMED))
		TEXT_APPEND(where, ", %s", json_string_value(json_array_get(subjects, named++)));
	if (json_array_size(subjects) > named)
		TEXT_APPEND(where, " and %zu more", json_array_size(subjects) - named);
	if (usual[0])
		TEXT_FORMAT(others, "%s (%" PRId64 ")", usual,
			    json_get_int(difference, "peers", 0));
	TABLE_ROW(table, json_get_text(difference, "what"), where,
		  json_get_text(difference, "value"), others,
		  json_get_text(difference, "hostlist"));
}

static void put_kind(const json_t *kind, struct buf *out)
{
	const json_t *differences = json_object_get(kind, "differences");
	const char *hardware = json_get_text(kind, "hardware");
	int64_t count = json_get_int(kind, "count", 0);
	struct table table = {0};

	if (count == 1) {
		buf_printf(out, "%s has no peer: it is the only %s\n",
			   json_get_text(kind, "hostlist"), hardware);
		return;
	}
	buf_printf(out, "%" PRId64 " nodes of %s%s\n", count, hardware,
		   json_array_size(differences) ? ":\n" : ": no differences");
	if (!json_array_size(differences))
		return;
	TABLE_ROW(&table, "WHAT", "WHERE", "HAS", "PEERS HAVE", "NODES");
	for (size_t i = 0; i < json_array_size(differences); i++)
		put_difference(&table, json_array_get(differences, i));
	table_finish(&table, out);
}

void diff_text(const json_t *diff, struct buf *out)
{
	const json_t *kinds = json_object_get(diff, "kinds");
	const json_t *unreachable = json_object_get(diff, "unreachable");

	for (size_t i = 0; i < json_array_size(kinds); i++) {
		buf_puts(out, i ? "\n" : "");
		put_kind(json_array_get(kinds, i), out);
	}
	for (size_t i = 0; i < json_array_size(unreachable); i++)
		buf_printf(out, "%s%s  unknown  %s\n", !i && json_array_size(kinds) ? "\n" : "",
			   json_get_text(json_array_get(unreachable, i), "hostlist"),
			   json_get_text(json_array_get(unreachable, i), "summary"));
}
