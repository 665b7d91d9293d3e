#include "agent/specs.h"

#include <errno.h>
#include <stdlib.h>

#include "agent/status_note.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"
#include "reader/node.h"
#include "spec/changes.h"

#define STATE_KEY "spec"
#define BY_FILE "a file"

enum { MOST_NOTES = 5 }; /* of values that the push overrides, and of warnings */

struct specs {
	struct specs_deps deps;
	struct spec_version current;
	json_t *overridden;   /* see spec_overridden */
	bool has_previous;    /* false until a first spec is loaded, which is not an event */
	struct error refusal; /* why the files are not in force; empty if they are */
	uint64_t refusals;
};

static int compile(const struct specs *specs, struct spec_version *version, struct error *err)
{
	return spec_version_compile(version, &specs->current, node_snapshot(specs->deps.node), err);
}

static bool ignores(const void *spec, const struct device *device)
{
	return spec_ignores(spec, device);
}

static bool judges(const void *spec, const struct snapshot *snapshot, const struct device *device,
		   const struct port *port)
{
	return spec_covers(spec, snapshot, device, port);
}

static void set_node_scope(const struct specs *specs, const struct spec *spec)
{
	struct node_scope scope = {ignores, spec, judges};

	node_set_scope(specs->deps.node, &scope);
}

static json_t *change_event(const struct spec_version *from, const struct spec_version *to,
			    const char *by)
{
	char message[1024];
	json_t *event;

	if (to->spec)
		TEXT_FORMAT(message, "spec %s is in force, from %s", spec_version_digest(to), by);
	else
		TEXT_FORMAT(message, "no spec is in force, after a change from %s%s%s", by,
			    spec_version_error(to) ? ": " : "",
			    spec_version_error(to) ? spec_version_error(to) : "");
	event = event_create(EVENT_SPEC_CHANGED, clock_wall(), message);
	event = json_with(event, "digest", json_text(spec_version_digest(to)));
	event = json_with(event, "previous", json_text(spec_version_digest(from)));
	return json_with(event, "by", json_text(by));
}

/* Puts a compiled version in force, and leaves `next` empty. A NULL `by` records no event. */
static void adopt(struct specs *specs, struct spec_version *next, const char *by)
{
	bool changes = !spec_texts_equal(&specs->current.texts, &next->texts);

	set_node_scope(specs, next->spec);
	if (changes)
		node_reread_sources(specs->deps.node);
	if (by && changes)
		recorder_add(specs->deps.recorder, change_event(&specs->current, next, by));
	for (size_t i = 0; next->spec && i < next->spec->warnings.count; i++)
		if (!specs->current.spec ||
		    !strlist_has(&specs->current.spec->warnings, next->spec->warnings.items[i]))
			log_warning("%s", next->spec->warnings.items[i]);
	json_decref(specs->overridden);
	specs->overridden =
		spec_overridden(&next->texts, next->spec, node_snapshot(specs->deps.node));
	spec_version_free(&specs->current);
	specs->current = *next;
	specs->has_previous = true;
	judging_set_spec(specs->deps.judging, specs->current.spec,
			 spec_version_error(&specs->current));
	recorder_set(specs->deps.recorder, STATE_KEY, spec_texts_to_json(&next->texts));
	*next = (struct spec_version){0};
}

void specs_refuse(struct specs *specs, const char *by, const char *why)
{
	char message[1024];
	json_t *event;

	specs->refusals++;
	TEXT_FORMAT(message, "a spec from %s is refused: %s", by, why);
	event = event_create(EVENT_SPEC_REFUSED, clock_wall(), message);
	event = json_with(event, "error", json_text(why));
	recorder_record(specs->deps.recorder, json_with(event, "by", json_text(by)));
}

void specs_lack_files(struct specs *specs, const struct error *why)
{
	specs->has_previous = true;
	if (specs->current.texts.count)
		return;
	specs->current.status = SPEC_ERROR;
	specs->current.error = *why;
	judging_set_spec(specs->deps.judging, NULL, specs->current.error.text);
}

static void refuse_files(struct specs *specs, const struct error *why)
{
	bool is_new = !text_equal(specs->refusal.text, why->text);

	specs->refusal = *why;
	specs_lack_files(specs, why);
	if (is_new)
		specs_refuse(specs, BY_FILE, why->text);
}

bool specs_load_files(struct specs *specs, const struct spec_reading *files)
{
	struct spec_version next = {0};
	struct error err = files->error;
	bool out_of_memory;

	errno = 0;
	if (!err.text[0] && spec_texts_copy(&next.texts, &files->texts, &err) == 0 &&
	    compile(specs, &next, &err) == 0) {
		adopt(specs, &next, specs->has_previous ? BY_FILE : NULL);
		specs->refusal.text[0] = '\0';
		return true;
	}
	out_of_memory = errno == ENOMEM;
	spec_version_free(&next);
	refuse_files(specs, &err);
	return !out_of_memory;
}

bool specs_files_are_refused(const struct specs *specs)
{
	return specs->refusal.text[0] != '\0';
}

void specs_judge(struct specs *specs)
{
	judging_run(specs->deps.judging);
	node_request(specs->deps.node, SWEEP_COUNTERS | SWEEP_CONFIG);
}

static int compile_push(const struct specs *specs, const struct spec_texts *below, const char *text,
			size_t len, struct spec_version *next, struct error *err)
{
	if (spec_texts_copy(&next->texts, below, err) == 0 &&
	    spec_texts_set_pushed(&next->texts, &specs->deps.paths, text, len, err) == 0 &&
	    compile(specs, next, err) == 0)
		return 0;
	spec_version_free(next);
	return -1;
}

int specs_prepare(const struct specs *specs, const struct spec_reading *files, const char *text,
		  size_t len, struct spec_version *next, struct error *err)
{
	if (text && spec_text_says_nothing(text, len)) {
		errno = EINVAL;
		return error_set(err, "expected a spec, saw a text that is empty but for comments "
				      "or blank keys; to ask for nothing, write 'version: 1'");
	}
	if (files->error.text[0]) {
		*err = files->error;
		errno = files->out_of_memory ? ENOMEM : EINVAL;
	} else if (compile_push(specs, &files->texts, text, len, next, err) == 0) {
		return 0;
	}
	if (errno == ENOMEM || !specs_files_are_refused(specs) ||
	    specs->current.status == SPEC_ERROR)
		return -1;
	return compile_push(specs, &specs->current.texts, text, len, next, err);
}

void specs_adopt(struct specs *specs, struct spec_version *next, const char *by)
{
	bool changes = !spec_texts_equal(&specs->current.texts, &next->texts);

	adopt(specs, next, by);
	if (changes)
		specs_judge(specs);
}

int specs_try(struct specs *specs, const struct spec_version *next, struct judgement *judgement,
	      json_t **unjudged, struct error *err)
{
	struct snapshot snapshot;
	int rc;

	/* The snapshot marks the devices that the spec ignores, so switch specs for a moment. */
	set_node_scope(specs, next->spec);
	node_trial_snapshot(specs->deps.node, &snapshot);
	rc = judging_try(specs->deps.judging, &snapshot, next->spec, spec_version_error(next),
			 judgement, err);
	if (rc == 0)
		*unjudged = spec_unjudged(specs->current.spec, next->spec, &snapshot);
	set_node_scope(specs, specs->current.spec);
	errno = ENOMEM; /* the only way in which those calls fail */
	return rc;
}

/* Puts in force the last good texts of an earlier run, if there are any. */
static int restore(struct specs *specs, struct error *err)
{
	json_t *stored = recorder_load(specs->deps.recorder, STATE_KEY);
	struct spec_version last = {0};

	if (stored && spec_texts_from_json(&last.texts, stored, err) == 0 &&
	    compile(specs, &last, err) == 0) {
		adopt(specs, &last, NULL);
		json_decref(stored);
		return 0;
	}
	spec_version_free(&last);
	if (errno == ENOMEM) {
		json_decref(stored);
		return error_no_memory(err);
	}
	if (stored) { /* unusable, as after a downgrade, so keep it under another key */
		log_warning("only the spec's files count, not its last good copy: %s", err->text);
		recorder_set(specs->deps.recorder, STATE_KEY ".unread", stored);
	}
	return 0;
}

struct specs *specs_create(const struct specs_deps *deps, struct error *err)
{
	struct specs *specs = calloc(1, sizeof *specs);

	if (!specs) {
		error_no_memory(err);
		return NULL;
	}
	specs->deps = *deps;
	if (restore(specs, err) == 0)
		return specs;
	specs_destroy(specs);
	return NULL;
}

void specs_destroy(struct specs *specs)
{
	if (!specs)
		return;
	spec_version_free(&specs->current);
	json_decref(specs->overridden);
	free(specs);
}

const struct spec *specs_in_force(const struct specs *specs)
{
	return specs->current.spec;
}

const char *specs_error(const struct specs *specs)
{
	return spec_version_error(&specs->current);
}

const struct spec_text *specs_pushed(const struct specs *specs)
{
	return spec_texts_pushed(&specs->current.texts);
}

static int note_overridden(const json_t *overridden, json_t *status)
{
	size_t count = json_array_size(overridden);
	int rc = 0;

	for (size_t i = 0; i < count && i < MOST_NOTES; i++) {
		const json_t *item = json_array_get(overridden, i);
		const char *pushed = json_get_text(item, "pushed");

		rc |= status_note(status,
				  "the pushed spec overrides %s:%d: %s is %.200s, not %.200s",
				  json_get_text(item, "file"), (int)json_get_int(item, "line", 0),
				  json_get_text(item, "key"), pushed[0] ? pushed : "unset",
				  json_get_text(item, "value"));
	}
	if (count > MOST_NOTES)
		rc |= status_note(status,
				  "the pushed spec overrides %zu more; see ripstop spec show",
				  count - MOST_NOTES);
	if (count)
		rc |= status_note(
			status,
			"for the files to count, push a spec without those keys, or run: ripstop spec push --drop");
	return rc;
}

int specs_status(const struct specs *specs, json_t *status)
{
	const struct spec_texts *texts = &specs->current.texts;
	const struct spec *spec = specs->current.spec;
	json_t *names = json_array(), *overridden = specs->overridden;
	int rc = 0;

	for (size_t i = 0; i < texts->count; i++)
		rc |= json_array_append_new(names, json_text(texts->items[i].name));
	rc |= json_object_set_new(status, "spec",
				  json_pack("{s:o, s:o, s:b, s:o, s:o}", "digest",
					    json_text(spec_version_digest(&specs->current)),
					    "sources", names, "pushed", specs_pushed(specs) != NULL,
					    "refused", json_text(specs->refusal.text), "overridden",
					    overridden ? json_incref(overridden) : json_array()));
	rc |= note_overridden(overridden, status);
	for (size_t i = 0; spec && i < spec->warnings.count && i < MOST_NOTES; i++)
		rc |= status_note(status, "%s", spec->warnings.items[i]);
	if (specs->refusal.text[0] && specs->current.status != SPEC_ERROR)
		rc |= status_note(status, "an edit is refused, and the last good spec stays: %s",
				  specs->refusal.text);
	return rc;
}

void specs_metrics(const struct specs *specs, struct buf *out)
{
	if (specs->current.spec) {
		metrics_family(out, "ripstop_spec_info", "gauge", "The spec in force.");
		metrics_u64(out, "ripstop_spec_info",
			    LABELS("digest", spec_version_digest(&specs->current)), 1);
	}
	metrics_single(out, "ripstop_spec_refused", "gauge",
		       "1 while the spec files hold an edit that is refused.",
		       specs->refusal.text[0] != '\0');
	metrics_single(out, "ripstop_spec_refusals_total", "counter",
		       "Pushes and edits that were refused.", (double)specs->refusals);
}
