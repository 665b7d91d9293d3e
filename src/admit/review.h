/* Answers a Kubernetes AdmissionReview with the patch that a policy asks for. Pure; any thread. */
#ifndef RIPSTOP_ADMIT_REVIEW_H
#define RIPSTOP_ADMIT_REVIEW_H

#include "admit/pod_trace.h"

#define REVIEW_LIMIT ((size_t)8 << 20)

struct admission {
	const struct policy *policy;
	const struct strlist *ports;	     /* from ports_of_any_node */
	const struct strlist *gpu_resources; /* globs, beside the known resources */
	struct host_folders folders;
};

struct review_result {
	bool patched;
	size_t warnings;
};

/*
 * Appends a response that allows the request, whatever it holds. Without memory, it sets
 * `out->failed`. Returns -1 only if the body is not a review.
 */
int review_answer(const struct admission *admission, const char *body, size_t len, struct buf *out,
		  struct review_result *result, struct error *err);

#endif
