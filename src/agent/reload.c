#include "agent/reload.h"

#include <stdlib.h>

#include "agent/file_worker.h"
#include "agent/status_note.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"
#include "base/yaml_diff.h"

/* The worker's job. */
struct check {
	struct config_flags flags;
	const struct part_type *const *parts;
	struct config config; /* the result, unless there is an error */
	struct error error;
};

struct reload {
	struct reload_deps deps;
	struct file_worker *worker;
	struct check *check;
	bool again;		/* a reload was asked for during the check */
	struct strlist changed; /* the keys whose values are not those in force */
	struct error error;	/* why the next start would fail; empty if it would not */
};

static void run_check(void *job)
{
	struct check *check = job;

	if (preflight_check(&check->config, &check->flags, check->parts, &check->error) == 0)
		check->error.text[0] = '\0';
}

static void free_check(void *job)
{
	struct check *check = job;

	config_free(&check->config);
	free(check);
}

static int set_up(struct reload *reload, const struct reload_deps *deps, struct error *err)
{
	struct file_worker_options options = {
		.files = "the config file or a file that it names",
		.effect = "the reload has not checked it yet",
		.job = reload->check = malloc(sizeof *reload->check),
		.free_job = free_check,
		.owner = reload,
	};

	reload->deps = *deps;
	if (reload->check)
		*reload->check = (struct check){*deps->flags, deps->parts};
	reload->worker = file_worker_create(deps->loop, &options, err);
	return reload->worker ? 0 : -1;
}

struct reload *reload_create(const struct reload_deps *deps, struct error *err)
{
	struct reload *reload = calloc(1, sizeof *reload);

	if ((reload ? set_up(reload, deps, err) : error_no_memory(err)) == 0)
		return reload;
	reload_destroy(reload);
	return NULL;
}

void reload_destroy(struct reload *reload)
{
	if (!reload)
		return;
	file_worker_destroy(reload->worker);
	strlist_free(&reload->changed);
	free(reload);
}

/* Anyone may read the status, and a value may be a secret, so only keys are kept. */
static int note_key(void *keys, const char *path, const struct yaml *before,
		    const struct yaml *after)
{
	return text_equal(path, "version") ? 0 : strlist_add(keys, path);
}

static const char *file_of(const struct reload *reload)
{
	return reload->deps.flags->config ? reload->deps.flags->config : CONFIG_DEFAULT_FILE;
}

/* Writes nothing if the file is as it was at the start. */
static void describe(const struct reload *reload, struct buf *out)
{
	if (reload->error.text[0]) {
		buf_printf(out, "the config file is broken, and the next start would fail: %s",
			   reload->error.text);
	} else if (reload->changed.count) {
		buf_printf(out,
			   "%s has changed, which takes a restart of ripstopd: ", file_of(reload));
		strlist_join(&reload->changed, ", ", out);
	}
}

static void record_outcome(struct reload *reload)
{
	const char *kind = reload->error.text[0] ? "config_refused" : "config_changed";
	struct buf message = {0};

	describe(reload, &message);
	if (message.len)
		recorder_record(reload->deps.recorder,
				event_create(kind, clock_wall(), buf_text(&message)));
	buf_free(&message);
}

static void on_checked(void *arg)
{
	struct reload *reload = arg;
	struct check *check = reload->check;

	strlist_free(&reload->changed);
	reload->error = check->error;
	if (!check->error.text[0] && yaml_diff(reload->deps.config->tree, check->config.tree,
					       note_key, &reload->changed) < 0)
		error_no_memory(&reload->error);
	config_free(&check->config);
	record_outcome(reload);
	if (reload->again)
		reload_config(reload);
}

void reload_config(struct reload *reload)
{
	reload->again = file_worker_is_busy(reload->worker);
	if (!reload->again)
		file_worker_start(reload->worker, run_check, on_checked, FILE_READ_DEADLINE);
}

/* A warning may quote a value, so the status only counts them. */
static int note_warnings(const struct reload *reload, json_t *status)
{
	struct strlist warnings = {0};
	int rc = 0;

	yaml_warnings(reload->deps.config->tree, &warnings);
	if (warnings.count)
		rc = status_note(
			status,
			"%s had %zu suspicious value%s at the start; see the log, or run: ripstopd --check-config",
			file_of(reload), warnings.count, warnings.count > 1 ? "s" : "");
	strlist_free(&warnings);
	return rc;
}

int reload_status(const struct reload *reload, json_t *status)
{
	json_t *changed = json_array();
	struct buf note = {0};
	int rc = 0;

	for (size_t i = 0; i < reload->changed.count; i++)
		rc |= json_array_append_new(changed, json_text(reload->changed.items[i]));
	rc |= json_object_set_new(status, "config",
				  json_pack("{s:o, s:o, s:o}", "file", json_text(file_of(reload)),
					    "changed", changed, "refused",
					    json_text(reload->error.text)));
	describe(reload, &note);
	if (note.len)
		rc |= status_note(status, "%s", buf_text(&note));
	rc |= note.failed ? -1 : 0;
	buf_free(&note);
	return rc | note_warnings(reload, status) | file_worker_status(reload->worker, status);
}

void reload_metrics(const struct reload *reload, struct buf *out)
{
	metrics_single(out, "ripstop_config_refused", "gauge",
		       "1 if the last reload found a config file that would stop the next start.",
		       reload->error.text[0] != '\0');
	metrics_single(out, "ripstop_config_changed", "gauge",
		       "1 if the last reload found a change that waits for a restart.",
		       reload->changed.count > 0);
}
