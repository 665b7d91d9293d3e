/*
 * The spec in force. It follows the files while they are valid. While they are not, the last good
 * texts stay in force, and the journal keeps those across a restart. This module does no I/O:
 * spec_updates.h brings it the files and the pushes. The loop's thread.
 */
#ifndef RIPSTOP_AGENT_SPECS_H
#define RIPSTOP_AGENT_SPECS_H

#include "agent/judging.h"
#include "agent/spec_files.h"
#include "agent/spec_version.h"

#define EVENT_SPEC_REFUSED "spec_refused"

struct specs_deps {
	struct spec_paths paths;
	struct node *node;
	struct recorder *recorder;
	struct judging *judging;
};

struct specs *specs_create(const struct specs_deps *deps, struct error *err);
void specs_destroy(struct specs *specs);

/* NULL if there is none. */
const struct spec *specs_in_force(const struct specs *specs);
/* Why no spec is in force although one is expected, which makes the verdict unknown; or NULL. */
const char *specs_error(const struct specs *specs);
/* The pushed layer in force, or NULL. */
const struct spec_text *specs_pushed(const struct specs *specs);

/*
 * Puts the files in force, or refuses them. Returns false if memory ran out, so a retry may help.
 */
bool specs_load_files(struct specs *specs, const struct spec_reading *files);
/*
 * Says that the files cannot be used. Without a last good spec the verdict becomes unknown, since
 * judging with no spec could call a bad node fit.
 */
void specs_lack_files(struct specs *specs, const struct error *why);
bool specs_files_are_refused(const struct specs *specs);
/* Judges the node by the spec in force, and has it read what that spec may newly ask about. */
void specs_judge(struct specs *specs);

/*
 * Compiles a pushed text on top of the files or, while those are refused, on top of the last good
 * ones. A NULL text drops the pushed layer. It fails with errno EINVAL if the spec is wrong.
 */
int specs_prepare(const struct specs *specs, const struct spec_reading *files, const char *text,
		  size_t len, struct spec_version *next, struct error *err);
/* Puts a prepared version in force, and judges by it. It empties `next`. `by` is for the event. */
void specs_adopt(struct specs *specs, struct spec_version *next, const char *by);
/*
 * The judgement that the version would lead to, and spec_unjudged's list. It changes nothing. Call
 * it during the node's trial of that version's spec.
 */
int specs_try(struct specs *specs, const struct spec_version *next, struct judgement *judgement,
	      json_t **unjudged, struct error *err);
/* Records that a spec was refused. */
void specs_refuse(struct specs *specs, const char *by, const char *why);

int specs_status(const struct specs *specs, json_t *status);
void specs_metrics(const struct specs *specs, struct buf *out);

#endif
