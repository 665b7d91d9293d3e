#include "agent/specs.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/status_note.h"
#include "agent/timer.h"
#include "base/file.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/root.h"
#include "base/text.h"
#include "reader/node.h"
#include "spec/changes.h"

#define STATE_KEY "spec"
#define BY_FILE "a file"

/* An editor may write a file in parts, and the first part may be a valid spec. */
enum { SETTLE_MS = 150 };
enum { MOST_NOTES = 5 }; /* of values that the push overrides, and of warnings */

/* Texts, and what they compile to. */
struct version {
	struct spec_texts sources;
	enum spec_status status;
	struct spec *spec;
	struct error error; /* for SPEC_ERROR and SPEC_NO_MATCH */
	json_t *overridden; /* see spec_overridden; set once it is in force */
};

/* What a look at the files gave. */
struct reading {
	struct spec_texts sources;
	struct error error; /* empty if they could be read */
};

struct specs {
	struct specs_deps deps;
	char pushed_path[PATH_MAX];
	struct version current;
	struct reading taken;	/* the files as they were last taken or refused */
	struct reading pending; /* an edit that may still be under way */
	struct event *settle;
	struct error refusal; /* why the files are not in force; empty if they are */
	uint64_t refusals;
};

static void version_free(struct version *version)
{
	int saved = errno;

	spec_texts_free(&version->sources);
	spec_destroy(version->spec);
	version->spec = NULL;
	json_decref(version->overridden);
	version->overridden = NULL;
	errno = saved;
}

/* Fails with errno ENOMEM or EINVAL. */
static int compile(const struct specs *specs, struct version *version, struct error *err)
{
	const struct snapshot *node = node_snapshot(specs->deps.node);

	if (spec_texts_check_emptied(&version->sources, &specs->current.sources, err) < 0) {
		errno = EINVAL;
		return -1;
	}
	errno = 0;
	version->status = spec_compile(&version->sources, node->hostname, node->product,
				       &version->spec, &version->error);
	if (version->status != SPEC_ERROR)
		return 0;
	if (errno != ENOMEM)
		errno = EINVAL;
	return error_set(err, "%s", version->error.text);
}

static const char *error_of(const struct version *version)
{
	bool usable = version->status == SPEC_LOADED || version->status == SPEC_NONE;

	return usable ? NULL : version->error.text;
}

static const char *digest_of(const struct version *version)
{
	return version->spec ? version->spec->digest : "";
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

static int steer_node(const struct specs *specs, const struct spec *spec, struct error *err)
{
	struct node_scope scope = {ignores, spec, spec ? &spec->module_names : NULL, judges};

	return node_set_scope(specs->deps.node, &scope, err);
}

static json_t *change_event(const struct version *from, const struct version *to, const char *by)
{
	char message[1024];
	json_t *event;

	if (to->spec)
		TEXT_FORMAT(message, "spec %s is in force, from %s", digest_of(to), by);
	else
		TEXT_FORMAT(message, "no spec is in force, after a change from %s%s%s", by,
			    error_of(to) ? ": " : "", error_of(to) ? error_of(to) : "");
	event = event_create(EVENT_SPEC_CHANGED, clock_wall(), message);
	event = json_with(event, "digest", json_text(digest_of(to)));
	event = json_with(event, "previous", json_text(digest_of(from)));
	return json_with(event, "by", json_text(by));
}

/* Puts a compiled version in force, and takes it over. With a NULL `by` that is no event. */
static int adopt(struct specs *specs, struct version *next, const char *by, struct error *err)
{
	if (steer_node(specs, next->spec, err) < 0) {
		version_free(next);
		steer_node(specs, specs->current.spec, NULL);
		return -1;
	}
	if (by && !spec_texts_equal(&specs->current.sources, &next->sources))
		recorder_add(specs->deps.recorder, change_event(&specs->current, next, by));
	for (size_t i = 0; next->spec && i < next->spec->warnings.count; i++)
		if (!specs->current.spec ||
		    !strlist_has(&specs->current.spec->warnings, next->spec->warnings.items[i]))
			log_warning("%s", next->spec->warnings.items[i]);
	next->overridden =
		spec_overridden(&next->sources, next->spec, node_snapshot(specs->deps.node));
	version_free(&specs->current);
	specs->current = *next;
	judging_set_spec(specs->deps.judging, specs->current.spec, error_of(&specs->current));
	recorder_set(specs->deps.recorder, STATE_KEY, spec_texts_to_json(&next->sources));
	return 0;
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

/* With no good spec to fall back on, to judge without one could call a bad node fit. */
static void refuse_files(struct specs *specs, const struct error *why)
{
	bool is_news = !text_equal(specs->refusal.text, why->text);

	specs->refusal = *why;
	if (specs->current.sources.count == 0) {
		specs->current.status = SPEC_ERROR;
		specs->current.error = *why;
		judging_set_spec(specs->deps.judging, specs->current.spec,
				 error_of(&specs->current));
	}
	if (is_news)
		specs_refuse(specs, BY_FILE, why->text);
}

static void read_files(const struct specs *specs, struct reading *reading)
{
	spec_texts_free(&reading->sources);
	if (spec_texts_read(&reading->sources, &specs->deps.paths, &reading->error) == 0)
		reading->error.text[0] = '\0';
}

static bool readings_equal(const struct reading *a, const struct reading *b)
{
	return text_equal(a->error.text, b->error.text) &&
	       spec_texts_equal(&a->sources, &b->sources);
}

static void take_files(struct specs *specs, const char *by)
{
	struct version next = {0};
	struct error err;

	read_files(specs, &specs->taken);
	err = specs->taken.error;
	errno = 0;
	if (!err.text[0] && spec_texts_copy(&next.sources, &specs->taken.sources, &err) == 0 &&
	    compile(specs, &next, &err) == 0 && adopt(specs, &next, by, &err) == 0) {
		specs->refusal.text[0] = '\0';
		return;
	}
	/* No reading equals this error, so the next poll tries again. */
	if (errno == ENOMEM)
		specs->taken.error = err;
	version_free(&next);
	refuse_files(specs, &err);
}

static void apply_change(struct specs *specs)
{
	judging_run(specs->deps.judging);
	node_request(specs->deps.node, SWEEP_COUNTERS | SWEEP_CONFIG);
}

void specs_reload(struct specs *specs)
{
	take_files(specs, BY_FILE);
	apply_change(specs);
}

/* Reading the small files whole is as cheap as a stat of each, and no swap of links escapes it. */
void specs_poll(struct specs *specs)
{
	if (evtimer_pending(specs->settle, NULL))
		return;
	read_files(specs, &specs->pending);
	if (!readings_equal(&specs->pending, &specs->taken))
		timer_start(specs->settle, SETTLE_MS);
}

static void on_settle(int fd, short what, void *arg)
{
	struct specs *specs = arg;
	struct reading now = {0};

	read_files(specs, &now);
	if (!readings_equal(&now, &specs->pending))
		specs_poll(specs);
	else if (!readings_equal(&now, &specs->taken))
		specs_reload(specs);
	spec_texts_free(&now.sources);
}

static int compile_push(const struct specs *specs, const struct push *push, struct version *next,
			struct error *err)
{
	if (spec_texts_set_pushed(&next->sources, &specs->deps.paths, push->text, push->len, err) <
	    0)
		return -1;
	return compile(specs, next, err);
}

/* A push lies on the files as they are or, while those are broken, on the last good ones. */
static int prepare(const struct specs *specs, const struct push *push, struct version *next,
		   struct error *err)
{
	if (push->text && spec_text_says_nothing(push->text, push->len)) {
		errno = EINVAL;
		return error_set(err, "expected a spec, saw a text that is empty but for comments "
				      "or blank keys; to ask for nothing, write 'version: 1'");
	}
	if (spec_texts_read_files(&next->sources, &specs->deps.paths, err) < 0)
		errno = errno == ENOMEM ? ENOMEM : EINVAL;
	else if (compile_push(specs, push, next, err) == 0)
		return 0;
	if (errno == ENOMEM || !specs->refusal.text[0] || specs->current.status == SPEC_ERROR)
		return -1;
	version_free(next);
	if (spec_texts_copy(&next->sources, &specs->current.sources, err) < 0)
		return -1;
	return compile_push(specs, push, next, err);
}

static int store(const struct specs *specs, const struct push *push, struct error *err)
{
	struct buf stored = {0};
	bool is_there;

	if (!push->text)
		return file_remove(specs->pushed_path, err);
	/* spec_url gives the same text at each interval, and an idle agent writes nothing. */
	is_there = file_read(specs->pushed_path, push->len, &stored, NULL) == 0 &&
		   stored.len == push->len && memcmp(buf_text(&stored), push->text, push->len) == 0;
	buf_free(&stored);
	if (is_there || file_replace(specs->pushed_path, push->text, push->len, 0644, err) == 0)
		return 0;
	return error_prefix(err, "cannot store the spec");
}

int specs_push(struct specs *specs, const struct push *push, struct error *err)
{
	struct version next = {0};
	bool changes;

	if (prepare(specs, push, &next, err) < 0 || store(specs, push, err) < 0) {
		version_free(&next);
		return -1;
	}
	changes =
		specs->refusal.text[0] || !spec_texts_equal(&specs->current.sources, &next.sources);
	if (adopt(specs, &next, push->by, err) < 0)
		return -1;
	if (changes)
		specs_reload(specs); /* which tells whether the files are good now */
	return 0;
}

int specs_try(struct specs *specs, const struct push *push, struct judgement *judgement,
	      json_t **unjudged, struct error *err)
{
	struct version next = {0};
	int rc = prepare(specs, push, &next, err);

	if (rc == 0) {
		/* The node reads the modules that the spec names, and so it must see this one. */
		if (steer_node(specs, next.spec, err) < 0 ||
		    judging_try(specs->deps.judging, next.spec, error_of(&next), judgement, err) <
			    0)
			rc = -1;
		else
			*unjudged = spec_unjudged(specs->current.spec, next.spec,
						  node_snapshot(specs->deps.node));
		steer_node(specs, specs->current.spec, NULL);
		errno = ENOMEM; /* which is the only way for those to fail */
	}
	version_free(&next);
	return rc;
}

/* Returns 1 if an earlier run left its last good texts, and they are in force now. */
static int recall(struct specs *specs, struct error *err)
{
	json_t *stored = recorder_load(specs->deps.recorder, STATE_KEY);
	struct version last = {0};

	if (stored && spec_texts_from_json(&last.sources, stored, err) == 0 &&
	    compile(specs, &last, err) == 0 && adopt(specs, &last, NULL, err) == 0) {
		json_decref(stored);
		return 1;
	}
	version_free(&last);
	if (errno == ENOMEM) {
		json_decref(stored);
		return error_no_memory(err);
	}
	if (stored) { /* as after a downgrade; it stays in the journal, under another key */
		log_warning("only the spec's files count, not its last good copy: %s", err->text);
		recorder_set(specs->deps.recorder, STATE_KEY ".unread", stored);
	}
	return 0;
}

/* A crash in the middle of a push leaves the draft that file_replace was writing. */
static void remove_drafts(const char *state_dir)
{
	int folder = root_open(state_dir, NULL);
	struct strlist names = {0};

	if (folder >= 0 && root_list(folder, ".", &names) == 0)
		for (size_t i = 0; i < names.count; i++)
			if (text_glob(SPEC_PUSHED_NAME ".new-??????", names.items[i]))
				unlinkat(folder, names.items[i], 0);
	strlist_free(&names);
	file_close(folder);
}

static int set_up(struct specs *specs, const struct specs_deps *deps, struct error *err)
{
	int recalled;

	specs->deps = *deps;
	remove_drafts(deps->paths.state_dir);
	TEXT_FORMAT(specs->pushed_path, "%s/" SPEC_PUSHED_NAME, deps->paths.state_dir);
	if (timer_new(&specs->settle, deps->loop, on_settle, specs, err) < 0 ||
	    (recalled = recall(specs, err)) < 0)
		return -1;
	take_files(specs, recalled ? BY_FILE : NULL);
	return 0;
}

struct specs *specs_create(const struct specs_deps *deps, struct error *err)
{
	struct specs *specs = calloc(1, sizeof *specs);

	if ((specs ? set_up(specs, deps, err) : error_no_memory(err)) == 0)
		return specs;
	specs_destroy(specs);
	return NULL;
}

void specs_destroy(struct specs *specs)
{
	if (!specs)
		return;
	version_free(&specs->current);
	spec_texts_free(&specs->taken.sources);
	spec_texts_free(&specs->pending.sources);
	timer_free(specs->settle);
	free(specs);
}

const struct spec *specs_in_force(const struct specs *specs)
{
	return specs->current.spec;
}

const char *specs_error(const struct specs *specs)
{
	return error_of(&specs->current);
}

const struct spec_text *specs_pushed(const struct specs *specs)
{
	return spec_texts_pushed(&specs->current.sources);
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
	const struct spec_texts *sources = &specs->current.sources;
	const struct spec *spec = specs->current.spec;
	json_t *names = json_array(), *overridden = specs->current.overridden;
	int rc = 0;

	for (size_t i = 0; i < sources->count; i++)
		rc |= json_array_append_new(names, json_text(sources->items[i].name));
	rc |= json_object_set_new(status, "spec",
				  json_pack("{s:o, s:o, s:b, s:o, s:o}", "digest",
					    json_text(digest_of(&specs->current)), "sources", names,
					    "pushed", specs_pushed(specs) != NULL, "refused",
					    json_text(specs->refusal.text), "overridden",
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
		metrics_u64(out, "ripstop_spec_info", LABELS("digest", digest_of(&specs->current)),
			    1);
	}
	metrics_single(out, "ripstop_spec_refused", "gauge",
		       "1 while the spec files hold an edit that is refused.",
		       specs->refusal.text[0] != '\0');
	metrics_single(out, "ripstop_spec_refusals_total", "counter",
		       "Pushes and edits that were refused.", (double)specs->refusals);
}
