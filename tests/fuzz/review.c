#include <stdlib.h>
#include <string.h>

#include "admit/review.h"
#include "base/json.h"

static const char policy_text[] = "libcuda_log_level: 0\n"
				  "env:\n"
				  "- {set: {A: '$(B)'}, force: true, trace: true}\n"
				  "- {when: {namespace: t*, labels: {team: '*'}}, set: {B: ''}}\n";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Whatever comes in, an answer is JSON and allows it. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct policy *policy = policy_parse(policy_text, strlen(policy_text), "jobs.yaml", NULL);
	const struct strlist none = {0};
	struct review_result result;
	struct buf out = {0};
	struct error err;

	if (review_answer(&(struct admission){policy, &none, &none}, (const char *)data, size, &out,
			  &result, &err) == 0) {
		json_t *reply = json_parse(out.data, out.len, &err);

		if (!json_is_true(json_object_get(json_object_get(reply, "response"), "allowed")))
			abort();
		json_decref(reply);
	}
	buf_free(&out);
	policy_destroy(policy);
	return 0;
}
