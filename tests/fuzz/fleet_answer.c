/* Whatever an agent answers can be skimmed, summed up and compared. */
#include <stdlib.h>

#include "base/text.h"
#include "fleet/dry_run.h"
#include "fleet/marks.h"
#include "fleet/peers.h"
#include "fleet/switches.h"
#include "fleet/traits.h"
#include "fleet/verdict.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void mark(json_t *json)
{
	json_t *state = state_read(&(struct answer){.json = json}), *marks;

	if (!state || dry_run_apply_breaker(json_object_get(state, "enforce"), 10) < 0 ||
	    !(marks = marks_of(state)))
		abort();
	json_decref(marks);
	json_decref(state);
}

static void use(json_t *json)
{
	static const char *const names[] = {"a", "b", "c"};
	struct peers *peers = peers_create(true);
	struct losses losses = {0};
	struct node_verdict read;
	json_t *kinds, *suspects;

	mark(json);
	verdict_read(&read, &(struct answer){.json = json});
	for (size_t i = 0; i < 3; i++)
		if (peers_add(peers, names[i], json, names[i]) < 0 ||
		    losses_add(&losses, names[i], json_object_get(json, "findings"), 0) < 0)
			abort();
	if (!(kinds = peers_compare(peers)) || !(suspects = losses_suspects(&losses)))
		abort();
	json_decref(kinds);
	json_decref(suspects);
	losses_free(&losses);
	peers_destroy(peers);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *members[16 + TRAITS_MOST_MEMBERS] = {STATE_MEMBERS};
	struct buf text = {0};
	size_t count = 0;
	json_t *json;

	while (members[count])
		count++;
	traits_list_members(members + count);
	buf_add(&text, data, size);
	json = skim_object(buf_text(&text), text.len, members, NULL);
	if (json)
		use(json);
	json_decref(json);
	buf_free(&text);
	return 0;
}
