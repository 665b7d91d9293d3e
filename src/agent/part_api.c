/* Implements part.h, by passing each call to the module that does the work. */
#include "agent/part_api.h"

#include <errno.h>

#include "reader/node.h"

struct event_base *agent_loop(struct agent *agent)
{
	return agent->loop;
}

const char *agent_socket(const struct agent *agent)
{
	return agent->socket;
}

const struct snapshot *agent_snapshot(const struct agent *agent)
{
	return node_snapshot(agent->node);
}

const struct config *agent_config(const struct agent *agent)
{
	return agent->config;
}

void *agent_part(const struct agent *agent, const struct part_type *type)
{
	return parts_find(agent->parts, type);
}

const char *agent_busy(const struct agent *agent)
{
	return parts_busy(agent->parts);
}

void agent_sweep(struct agent *agent, unsigned parts)
{
	node_request(agent->node, parts);
}

const struct spec *agent_spec(const struct agent *agent)
{
	return specs_in_force(agent->specs);
}

const char *agent_spec_error(const struct agent *agent)
{
	return specs_error(agent->specs);
}

const struct judgement *agent_judgement(const struct agent *agent)
{
	return judging_last(agent->judging);
}

bool agent_in_maintenance(const struct agent *agent)
{
	return maintenance_is_on(agent->maintenance);
}

bool agent_maintenance_drains(const struct agent *agent)
{
	return maintenance_drains(agent->maintenance);
}

const char *agent_maintenance_reason(const struct agent *agent)
{
	return maintenance_reason(agent->maintenance);
}

void agent_metrics(struct agent *agent, struct buf *out)
{
	const struct buf *body;

	if (!judging_last(agent->judging))
		return;
	body = bodies_get(agent->bodies, BODY_METRICS);
	buf_add(out, body->data, body->len);
	out->failed |= body->failed;
}

void agent_record(struct agent *agent, json_t *event)
{
	recorder_record(agent->recorder, event);
}

void agent_await_stored(struct agent *agent, int64_t timeout, store_callback *done, void *arg)
{
	committer_await(recorder_committer(agent->recorder), timeout, done, arg);
}

void agent_reply_stored(struct agent *agent, struct http_request *request, json_t *body)
{
	recorder_reply(agent->recorder, request, body);
}

struct journal *agent_journal(const struct agent *agent)
{
	return recorder_journal(agent->recorder);
}

int64_t agent_state_lost(const struct agent *agent)
{
	return judging_state_lost(agent->judging);
}

json_t *agent_load(struct agent *agent, const char *key)
{
	return recorder_load(agent->recorder, key);
}

int agent_store(struct agent *agent, const char *key, const json_t *value, struct error *err)
{
	return recorder_store(agent->recorder, key, value, err);
}

int agent_amend(struct agent *agent, memory_amendment *amend, void *arg, struct error *err)
{
	int rc = amend(judging_memory(agent->judging), arg, err);
	int saved = errno;

	judging_run(agent->judging);
	errno = saved;
	return rc;
}

int agent_report(struct agent *agent, const char *name, enum severity severity, const char *message,
		 int64_t ttl, struct error *err)
{
	if (judging_report(agent->judging, name, severity, message, ttl, err) < 0)
		return -1;
	judging_run(agent->judging);
	return 0;
}

int agent_report_ok(struct agent *agent, const char *name, struct error *err)
{
	if (judging_report_ok(agent->judging, name, err) < 0)
		return -1;
	parts_reported_ok(agent->parts, name);
	judging_run(agent->judging);
	return 0;
}

void agent_report_still_ok(struct agent *agent, const char *name)
{
	parts_reported_ok(agent->parts, name);
}

int agent_route(struct agent *agent, const char *method, const char *path, http_handler *handler,
		void *arg, struct error *err)
{
	return api_add_route(agent->api, &(struct route){method, path, handler}, arg, err);
}

int agent_read_route(struct agent *agent, const char *path, const struct read_type *type, void *arg,
		     struct error *err)
{
	return api_add_route(agent->api, &(struct route){"GET", path, .read = type}, arg, err);
}

int agent_offload(struct agent *agent, void (*work)(void *arg, const atomic_bool *stopping),
		  void (*done)(void *arg), void *arg, struct error *err)
{
	return offload_start(agent->offload, work, done, arg, err);
}
