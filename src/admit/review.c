#include "admit/review.h"

#include "admit/patch.h"
#include "base/base64.h"
#include "base/text.h"

static const char *label_of(const void *labels, const char *key)
{
	return json_string_value(json_object_get(labels, key));
}

static bool opts_out(const json_t *labels)
{
	return text_equal(json_get_text(labels, "ripstop/webhook"), "ignore") ||
	       text_equal(json_get_text(labels, "hami.io/webhook"), "ignore");
}

/* A pod's env cannot change once it exists, so a patch to an UPDATE would get that refused. */
static bool creates_pod(const json_t *request)
{
	const json_t *kind = json_object_get(request, "kind");

	return text_equal(json_get_text(request, "operation"), "CREATE") &&
	       !json_get_text(request, "subResource")[0] && !json_get_text(kind, "group")[0] &&
	       text_equal(json_get_text(kind ? kind : json_object_get(request, "object"), "kind"),
			  "Pod");
}

static void judge_pod(const struct admission *admission, const json_t *request, struct patch *patch)
{
	const json_t *pod = json_object_get(request, "object");
	const json_t *metadata = json_object_get(pod, "metadata");
	struct job_facts facts = {
		.gpu = true,
		.namespace = json_get_text(request, "namespace"),
		.label = label_of,
		.labels = json_object_get(metadata, "labels"),
	};
	struct job_env env = {0};

	if (!facts.namespace[0])
		facts.namespace = json_get_text(metadata, "namespace");
	if (opts_out(facts.labels))
		return;
	if (job_env_make(admission->policy, &facts, admission->ports, &env, NULL) < 0)
		patch->operations.failed = true;
	else
		patch_pod(patch, pod, &env, admission->gpu_resources, &admission->folders);
	job_env_free(&env);
}

static void write_response(const json_t *review, const struct patch *patch, struct buf *out)
{
	buf_puts(out, "{\"apiVersion\":");
	buf_json_string(out, json_get_text(review, "apiVersion"));
	buf_puts(out, ",\"kind\":\"AdmissionReview\",\"response\":{\"uid\":");
	buf_json_string(out, json_get_text(json_object_get(review, "request"), "uid"));
	buf_puts(out, ",\"allowed\":true");
	if (patch->operations.len) {
		buf_puts(out, ",\"patchType\":\"JSONPatch\",\"patch\":\"");
		base64_encode(out, patch->operations.data, patch->operations.len);
		out->failed |= patch->operations.failed;
		buf_putc(out, '"');
	}
	if (patch->warning_count)
		buf_printf(out, ",\"warnings\":[%s]", buf_text(&patch->warnings));
	buf_puts(out, "}}\n");
	out->failed |= patch->operations.failed || patch->warnings.failed;
}

static int check_review(const json_t *review, struct error *err)
{
	const char *version = json_get_text(review, "apiVersion");

	if (!text_equal(json_get_text(review, "kind"), "AdmissionReview") ||
	    !(text_equal(version, "admission.k8s.io/v1") ||
	      text_equal(version, "admission.k8s.io/v1beta1")))
		return error_set(err, "expected an AdmissionReview of admission.k8s.io/v1");
	if (!json_get_text(json_object_get(review, "request"), "uid")[0])
		return error_set(err, "the review has no request.uid");
	return 0;
}

int review_answer(const struct admission *admission, const char *body, size_t len, struct buf *out,
		  struct review_result *result, struct error *err)
{
	struct patch patch = {0};
	json_error_t problem;
	/* A pod may hold a NUL in any text, and numbers that overflow jansson's integers. */
	json_t *review = json_loadb(body, len, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &problem);
	const json_t *request = json_object_get(review, "request");
	int rc = review ? check_review(review, err)
			: error_set(err, "not valid JSON at line %d: %s", problem.line,
				    problem.text);

	if (rc == 0 && creates_pod(request))
		judge_pod(admission, request, &patch);
	if (rc == 0)
		write_response(review, &patch, out);
	*result = (struct review_result){patch.operations.len > 0, patch.warning_count};
	patch_free(&patch);
	json_decref(review);
	return rc;
}
