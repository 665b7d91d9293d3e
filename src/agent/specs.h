/*
 * The spec in force. The files are the truth for as long as they are good; while they are not, the
 * last good texts hold, and the journal keeps those. Since all of this runs on the loop's thread,
 * a push is alone from its read to its reply.
 */
#ifndef RIPSTOP_AGENT_SPECS_H
#define RIPSTOP_AGENT_SPECS_H

#include "agent/judging.h"
#include "spec/layers.h"

#define EVENT_SPEC_REFUSED "spec_refused"

struct specs_deps {
	struct event_base *loop;
	struct spec_paths paths;
	struct node *node;
	struct recorder *recorder;
	struct judging *judging;
};

struct specs *specs_create(const struct specs_deps *deps, struct error *err);
void specs_destroy(struct specs *specs);

/* NULL if there is none. */
const struct spec *specs_in_force(const struct specs *specs);
/* Why no spec is in force though one is meant to be, which makes the verdict unknown; or NULL. */
const char *specs_error(const struct specs *specs);
/* The pushed layer in force, or NULL. */
const struct spec_text *specs_pushed(const struct specs *specs);

/* Looks for an edit, and takes it once it has stopped changing. */
void specs_poll(struct specs *specs);
/* Takes an edit now. */
void specs_reload(struct specs *specs);

/* The pushed layer to be; a NULL text drops it. `by` says where it comes from. */
struct push {
	const char *text;
	size_t len;
	const char *by;
};

/*
 * When this returns 0 the push is on disk, and the node has been judged by it. On failure nothing
 * has changed, and errno is EINVAL if the spec is wrong.
 */
int specs_push(struct specs *specs, const struct push *push, struct error *err);
/*
 * The judgement that the push would lead to, and what spec_unjudged gives. It changes nothing, and
 * fails likewise.
 */
int specs_try(struct specs *specs, const struct push *push, struct judgement *judgement,
	      json_t **unjudged, struct error *err);
/* Records that a spec was not taken. */
void specs_refuse(struct specs *specs, const char *by, const char *why);

int specs_status(const struct specs *specs, json_t *status);
void specs_metrics(const struct specs *specs, struct buf *out);

#endif
