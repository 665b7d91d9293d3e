#include "admit/service/service.h"

#include <event2/event.h>
#include <malloc.h>
#include <signal.h>

#include "admit/review.h"
#include "admit/service/rules.h"
#include "base/array.h"
#include "base/log.h"
#include "base/metrics.h"

enum { TICK_MICROSECONDS = 250000, LARGE_REVIEW = 256 << 10 };
enum outcome { PATCHED, UNCHANGED, MALFORMED, FAILED, OUTCOME_COUNT };

static const char *const outcome_names[] = {"patched", "unchanged", "malformed", "failed"};

struct service {
	const struct webhook_options *options;
	struct event_base *loop;
	struct event *events[4];
	struct http_server *server;
	struct cert_renewer *renewer;
	struct rules rules;
	bool listening;
	bool should_trim;
	struct error *failure; /* why the loop ended, if `failed` */
	bool failed;
	uint64_t reviews[OUTCOME_COUNT], warnings, loads;
};

static void on_mutate(struct http_request *request, void *arg)
{
	struct service *service = arg;
	const struct admission admission = {service->rules.policy, &service->rules.ports,
					    &service->options->gpu_resources,
					    service->options->folders};
	struct review_result result;
	struct buf reply = {0};
	struct error err;
	size_t len;
	const char *body = http_body(request, &len);

	service->should_trim |= len > LARGE_REVIEW;
	if (review_answer(&admission, body, len, &reply, &result, &err) < 0) {
		service->reviews[MALFORMED]++;
		http_reply_error(request, 400, "%s", err.text);
		return;
	}
	service->reviews[reply.failed ? FAILED : result.patched ? PATCHED : UNCHANGED]++;
	service->warnings += result.warnings;
	http_reply(request, 200, HTTP_JSON, &reply);
}

static void on_health(struct http_request *request, void *arg)
{
	http_reply_text(request, 200, "ok\n");
}

static void on_metrics(struct http_request *request, void *arg)
{
	const struct service *service = arg;
	struct buf out = {0};

	metrics_family(&out, "ripstop_admit_reviews_total", "counter", "Reviews, by their result.");
	for (int i = 0; i < OUTCOME_COUNT; i++)
		metrics_u64(&out, "ripstop_admit_reviews_total", LABELS("result", outcome_names[i]),
			    service->reviews[i]);
	metrics_single(&out, "ripstop_admit_warnings_total", "counter",
		       "Admission warnings, each about something that was not set.",
		       (double)service->warnings);
	metrics_single(&out, "ripstop_admit_policy_reloads_total", "counter",
		       "Good policies loaded since the first.", (double)service->loads);
	metrics_single(&out, "ripstop_admit_policy_current", "gauge",
		       "0 while the files hold a bad policy, and the last good one is served.",
		       service->rules.current);
	if (service->renewer)
		metrics_single(&out, "ripstop_admit_certificate_kept", "gauge",
			       "0 while the Secret or the caBundle cannot be checked or renewed.",
			       cert_renewer_is_healthy(service->renewer));
	http_reply(request, 200, METRICS_CONTENT_TYPE, &out);
}

static void report_load(struct service *service, int rc, const struct error *err)
{
	if (rc < 0)
		log_error("%s; the last good policy stays in force", err->text);
	if (rc > 0) {
		log_info("loaded %s again", service->options->policy);
		yaml_log_warnings(service->rules.policy->tree);
		service->loads++;
	}
}

/* The port stays closed until there is a certificate, so that the pod is not ready before. */
static int listen_when_ready(struct service *service, struct error *err)
{
	const struct webhook_options *options = service->options;

	if (service->listening || (service->renewer && !cert_renewer_is_ready(service->renewer)))
		return 0;
	if (http_server_listen(service->server, options->listen, &options->tls, err) < 0)
		return -1;
	service->listening = true;
	log_info("serving %s on port %d", options->policy, http_server_port(service->server));
	return 0;
}

static void on_tick(evutil_socket_t fd, short what, void *arg)
{
	struct service *service = arg;
	struct error err;

	report_load(service, rules_follow(&service->rules, &err), &err);
	if (listen_when_ready(service, service->failure) < 0) {
		service->failed = true;
		event_base_loopbreak(service->loop);
	}
	/* A large review is parsed into many small blocks, which free() alone would keep. */
	if (service->should_trim)
		malloc_trim(0);
	service->should_trim = false;
}

static void on_signal(evutil_socket_t signal, short what, void *arg)
{
	struct service *service = arg;
	struct error err;

	if (signal == SIGHUP)
		report_load(service, rules_load(&service->rules, &err), &err);
	else
		event_base_loopexit(service->loop, NULL);
}

static int add_events(struct service *service, struct error *err)
{
	const struct timeval tick = {.tv_usec = TICK_MICROSECONDS};
	struct event **events = service->events;

	events[0] = event_new(service->loop, -1, EV_PERSIST, on_tick, service);
	events[1] = evsignal_new(service->loop, SIGHUP, on_signal, service);
	events[2] = evsignal_new(service->loop, SIGINT, on_signal, service);
	events[3] = evsignal_new(service->loop, SIGTERM, on_signal, service);
	for (size_t i = 0; i < COUNT(service->events); i++)
		if (!events[i] || event_add(events[i], i ? NULL : &tick) < 0)
			return error_no_memory(err);
	return 0;
}

static int start(struct service *service, struct error *err)
{
	const struct http_options limits = {
		.body_limit = REVIEW_LIMIT, .memory_limit = 8 * REVIEW_LIMIT, .warn = log_warning};
	const struct cert_renewer_options *renewer = &service->options->renewer;

	if (rules_load(&service->rules, err) < 0)
		return -1;
	yaml_log_warnings(service->rules.policy->tree);
	if (!(service->loop = event_base_new()))
		return error_set(err, "cannot start an event loop");
	if (add_events(service, err) < 0 ||
	    !(service->server = http_server_create(service->loop, &limits, err)) ||
	    http_server_route(service->server, "POST", "/mutate", on_mutate, service, err) < 0 ||
	    http_server_route(service->server, "GET", "/healthz", on_health, service, err) < 0 ||
	    http_server_route(service->server, "GET", "/metrics", on_metrics, service, err) < 0 ||
	    (renewer->secret && !(service->renewer = cert_renewer_create(renewer, err))))
		return -1;
	return listen_when_ready(service, err);
}

static void stop(struct service *service)
{
	cert_renewer_destroy(service->renewer);
	http_server_destroy(service->server);
	for (size_t i = 0; i < COUNT(service->events); i++)
		if (service->events[i])
			event_free(service->events[i]);
	if (service->loop)
		event_base_free(service->loop);
	rules_free(&service->rules);
}

int webhook_run(const struct webhook_options *options, struct error *err)
{
	struct service service = {options, .rules = {options->policy, options->spec},
				  .failure = err};
	int rc = start(&service, err);

	if (rc == 0 && event_base_dispatch(service.loop) < 0)
		rc = error_set(err, "the event loop failed");
	stop(&service);
	return service.failed ? -1 : rc;
}
