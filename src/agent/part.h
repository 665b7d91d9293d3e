/*
 * The agent is a core, which reads, judges and keeps the journal, and parts, which act on what it
 * finds. This is all that a part sees of the core, and part_api.c implements it. Everything runs on
 * the loop's thread and must not block, except `check` and the `work` of agent_offload or a read.
 */
#ifndef RIPSTOP_AGENT_PART_H
#define RIPSTOP_AGENT_PART_H

#include <stdatomic.h>

#include "agent/route.h"
#include "agent/status_note.h"
#include "agent/store_wait.h"
#include "base/yaml.h"
#include "model/event.h"

struct agent;
struct config;
struct event_base;
struct journal;
struct judge_memory;
struct spec;

/* Only `keys`, `create` and `destroy` are required. */
struct part_type {
	const char *const *keys; /* the top-level keys of the config file that the part owns */
	/* Runs before the first sweep. `config` is the whole file, and outlasts the part. */
	void *(*create)(struct agent *agent, const struct yaml *config, struct error *err);
	void (*destroy)(void *part);
	/* Called at shutdown, before the agent waits for the `work` of agent_offload. */
	void (*stopping)(void *part);
	/* Refuses any config that `create` would. It runs on any thread, and has no side effect. */
	int (*check)(const struct yaml *config, struct error *err);

	/* Called after every judgement, once its events are recorded. */
	void (*judged)(void *part, const struct judgement *judgement);
	/* Called for every event, whoever recorded it. It may record more. */
	void (*event)(void *part, const json_t *event);
	/* `ripstop clear CODE [SUBJECT]`; `subject` may be NULL. Returns how many it cleared. */
	int (*clear)(void *part, const char *code, const char *subject);
	const char *code; /* an extra CODE that `clear` accepts, which no finding has */
	/* A check program or `ripstop report --ok` succeeded, whether or not a finding was open. */
	void (*reported_ok)(void *part, const char *name);
	/* If the part knows of a job on the node, it says how; else NULL. */
	const char *(*busy)(void *part);
	void (*metrics)(void *part, struct buf *out);
	/* Adds to GET /v1/status; see status_note. */
	void (*status)(void *part, json_t *status);
};

extern const struct part_type alarms_part, pushgateway_part, watches_part, enforcer_part,
	checks_part, spank_part, probes_part;

struct event_base *agent_loop(struct agent *agent);
const char *agent_socket(const struct agent *agent);
const struct config *agent_config(const struct agent *agent);
/* A part that is above the caller in agent.c's table. */
void *agent_part(const struct agent *agent, const struct part_type *type);
/* The first answer of the parts' `busy` hooks, or NULL. */
const char *agent_busy(const struct agent *agent);
const struct snapshot *agent_snapshot(const struct agent *agent);
/* Asks for those SWEEP_ parts to be read now. A judgement follows. */
void agent_sweep(struct agent *agent, unsigned parts);
/* The spec in force, or NULL; and why none is, if one is expected. Do not keep either. */
const struct spec *agent_spec(const struct agent *agent);
const char *agent_spec_error(const struct agent *agent);
/* NULL until the first sweep has ended. */
const struct judgement *agent_judgement(const struct agent *agent);
bool agent_in_maintenance(const struct agent *agent);
/* Whether a maintenance is under way that asks for a drain. */
bool agent_maintenance_drains(const struct agent *agent);
/* The reason that the operator gave, or "". */
const char *agent_maintenance_reason(const struct agent *agent);
/* Appends the body of GET /metrics. */
void agent_metrics(struct agent *agent, struct buf *out);

/*
 * Queues the event for the journal, and tells the parts at once, before it is on disk. It takes the
 * reference, and logs NULL as a lack of memory. Nobody may change the event afterwards.
 */
void agent_record(struct agent *agent, json_t *event);
/*
 * Calls `done` exactly once, possibly before it returns, and always before any part is destroyed.
 * `stored` is true once everything recorded or stored so far is on disk. It is false if the disk is
 * full, or after at most `timeout`.
 */
void agent_await_stored(struct agent *agent, int64_t timeout, store_callback *done, void *arg);
/*
 * Answers a write request with 200 and `body` once its effect is on disk, or after at most
 * STORE_REPLY_WAIT. If `body` has the member "stored", that is set to say which. It takes `body`.
 */
void agent_reply_stored(struct agent *agent, struct http_request *request, json_t *body);
/* For journal_read and journal_scan, from the `work` of a read. */
struct journal *agent_journal(const struct agent *agent);
/*
 * When stored state was found damaged, emptied or deleted, on the wall clock. It is 0 if none was,
 * and again after `ripstop clear journal_damaged` or the first judgement of another boot.
 */
int64_t agent_state_lost(const struct agent *agent);
/*
 * A part's own state, kept in the journal under a key. Neither call touches the disk. Load returns
 * the last value that was set, or NULL. Store queues the value for the same transaction as the
 * events recorded so far, or a later one; NULL removes it. It fails only without memory.
 */
json_t *agent_load(struct agent *agent, const char *key);
int agent_store(struct agent *agent, const char *key, const json_t *value, struct error *err);

/*
 * Lets `amend` change the judge's memory, and then judges at once, even if it failed. This is how a
 * part raises, clears and expires a finding with any code and subject: see judge/held.h.
 */
typedef int memory_amendment(struct judge_memory *memory, void *arg, struct error *err);
int agent_amend(struct agent *agent, memory_amendment *amend, void *arg, struct error *err);
/* Raises, renews or clears the finding `reported`, and judges at once. A `ttl` of 0 is forever. */
int agent_report(struct agent *agent, const char *name, enum severity severity, const char *message,
		 int64_t ttl, struct error *err);
int agent_report_ok(struct agent *agent, const char *name, struct error *err);
/* Like agent_report_ok when no finding is open: it tells the parts, but does not judge. */
void agent_report_still_ok(struct agent *agent, const char *name);

/* Serves a route on the socket and on TCP. Any method but GET needs the right to write. */
int agent_route(struct agent *agent, const char *method, const char *path, http_handler *handler,
		void *arg, struct error *err);

/* Serves a GET on the thread for reads; see struct read_type. */
int agent_read_route(struct agent *agent, const char *path, const struct read_type *type, void *arg,
		     struct error *err);

/*
 * Runs `work` on a thread of its own, then `done` on the loop. At shutdown `stopping` is set, and
 * the agent waits for `work` and calls `done` before it destroys any part. If `work` is stuck, the
 * agent exits without destroying the parts.
 */
int agent_offload(struct agent *agent, void (*work)(void *arg, const atomic_bool *stopping),
		  void (*done)(void *arg), void *arg, struct error *err);

#endif
