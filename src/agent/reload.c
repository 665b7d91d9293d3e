#include "agent/reload.h"

#include <stdlib.h>

#include "agent/status_note.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"
#include "base/yaml_diff.h"

struct reload {
	struct reload_deps deps;
	struct strlist changed; /* the keys whose values are not those in force */
	struct error error;	/* why the next start would fail; empty if it would not */
};

struct reload *reload_create(const struct reload_deps *deps, struct error *err)
{
	struct reload *reload = calloc(1, sizeof *reload);

	if (reload)
		reload->deps = *deps;
	else
		error_no_memory(err);
	return reload;
}

void reload_destroy(struct reload *reload)
{
	if (!reload)
		return;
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

/* It stays empty if the file is as it was at the start. */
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

void reload_config(struct reload *reload)
{
	struct buf message = {0};
	struct config config;

	strlist_free(&reload->changed);
	if (preflight_check(&config, reload->deps.flags, reload->deps.parts, &reload->error) == 0) {
		reload->error.text[0] = '\0';
		if (yaml_diff(reload->deps.config->tree, config.tree, note_key, &reload->changed) <
		    0)
			error_no_memory(&reload->error);
		config_free(&config);
	}
	describe(reload, &message);
	if (message.len)
		recorder_record(
			reload->deps.recorder,
			event_create(reload->error.text[0] ? "config_refused" : "config_changed",
				     clock_wall(), buf_text(&message)));
	buf_free(&message);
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
			"%s had %zu doubtful value%s at the start; see the log, or run: ripstopd --check-config",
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
	return rc | note_warnings(reload, status);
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
