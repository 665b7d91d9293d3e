#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "base/yaml.h"
#include "cmd/ripstop-fleet/commands.h"
#include "fleet/push.h"
#include "spec/changes.h"

/* Checks only that the text is YAML, to spare the agents an obvious error. They check the rest. */
static int read_spec(const char *path, struct buf *text, struct error *err)
{
	struct yaml *documents;

	if (file_read_input(path, YAML_MAX_BYTES, text, err) < 0)
		return -1;
	if (strlen(buf_text(text)) != text->len)
		return error_set(err, "%s: expected UTF-8 text, saw a NUL byte", path);
	if (!(documents = yaml_parse(buf_text(text), text->len, path, err)))
		return -1;
	yaml_log_warnings(documents);
	yaml_destroy(documents);
	if (spec_text_says_nothing(buf_text(text), text->len))
		return error_set(err, "%s is empty; expected a spec", path);
	return 0;
}

static int default_record(char *path, size_t size, struct error *err)
{
	const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");

	if (state && state[0] == '/')
		text_format(path, size, "%s/ripstop/pushes.json", state);
	else if (home && home[0])
		text_format(path, size, "%s/.local/state/ripstop/pushes.json", home);
	else
		return error_set(err, "HOME is not set; name the record of pushes with --record");
	return 0;
}

/* Writes straight to standard error, because the log would cut a long list of nodes short. */
static void warn_of_effects(const char *lines)
{
	fprintf(stderr, "%s", lines);
}

/* Asks on the terminal itself, because standard input may have carried the spec or the nodes. */
static bool ask_terminal(void)
{
	FILE *terminal = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
	char answer[32] = "";
	bool yes;

	if (!terminal)
		return true;
	fputs("Go on with the push? [y/N] ", stderr);
	if (fgets(answer, sizeof answer, terminal))
		text_lower(answer);
	yes = name_index(TEXTS("y", "yes"), text_trim(answer)) >= 0;
	if (terminal != stdin)
		fclose(terminal);
	return yes;
}

static bool is_at_terminal(const struct options *options, const char *file)
{
	bool piped = text_equal(file, "-") || strlist_has(&options->files, "-");

	return isatty(STDIN_FILENO) || (piped && isatty(STDERR_FILENO));
}

static int print_push(struct options *options, const struct push *push)
{
	json_t *more =
		json_with(effects_to_json(&push->effects), "stopped", json_text(push->stopped));
	struct buf footer = {0};
	int status;

	effects_text(&push->effects, &footer);
	if (push->stopped[0])
		buf_printf(&footer, "stopped: %s\n", push->stopped);
	if (more && !footer.failed)
		status = print_outcomes(options, &push->outcomes, more, buf_text(&footer),
					(int)push_verdict(push));
	else
		status = error_no_memory(&options->err);
	json_decref(more);
	buf_free(&footer);
	return status;
}

/* `file` is NULL for a rollback of the last push. */
static int run_push(struct options *options, struct push push, const char *file)
{
	struct error *err = &options->err;
	struct buf spec = {0};
	char record[PATH_MAX];
	int status = -1;

	if (!file && !push.rollback)
		return error_set(err, "name the FILE to push, or give --rollback");
	if (push.batch < 1)
		return error_set(err, "--batch: expected at least 1");
	if (!push.record && default_record(record, sizeof record, err) < 0)
		return -1;
	push.record = push.record ? push.record : record;
	if ((!file || read_spec(file, &spec, err) == 0) && options_open(options) == 0) {
		push.spec = spec.data;
		if (push_run(&options->fleet, &push, err) == 0)
			status = print_push(options, &push);
	}
	if (push.stopped[0])
		log_error("stopped: %s", push.stopped);
	outcomes_free(&push.outcomes);
	effects_free(&push.effects);
	buf_free(&spec);
	return status;
}

int cmd_push(struct options *options, int argc, char **argv)
{
	struct push push = {.batch = 64, .tell = log_info, .warn = warn_of_effects};
	const char *file = NULL;
	bool yes = false;
	const struct flag flags[] = {
		{"spec", "FILE", "another way to name the FILE", .text = &file},
		{"dry-run", NULL, "only ask what each verdict would become", .on = &push.dry_run},
		{"force", NULL, "go on although healthy nodes turn unfit", .on = &push.force},
		{"yes", NULL, "do not ask, though less would be judged or nodes return",
		 .on = &yes},
		{"batch", "N", "nodes to change at a time (64)", .number = &push.batch},
		{"pause", "TIME", "after each batch, wait and check it again",
		 .duration = &push.pause},
		{"rollback", NULL, "undo the push of FILE, or else the last one",
		 .on = &push.rollback},
		{"record", "FILE", "default: ~/.local/state/ripstop/pushes.json",
		 .text = &push.record},
		HTML_FLAG(options),
		COMMON_FLAGS(options),
		{0},
	};
	const struct cli cli = {
		.usage = "ripstop fleet push FILE|--rollback --nodes HOSTLIST [OPTION...]",
		.about =
			"Rolls a spec out in batches, unless healthy nodes would turn unfit. After an\n"
			"interruption, run it again. The exit status is 2 if it stopped, and 3 if it\n"
			"missed a node.",
		.flags = flags,
		.max_args = 1,
	};

	cli_parse(&cli, argc, argv);
	if (file && argv[1])
		return error_set(&options->err, "name the FILE once, with --spec or without");
	file = file ? file : argv[1];
	if (!yes && !push.force && !push.rollback && is_at_terminal(options, file))
		push.confirm = ask_terminal;
	return run_push(options, push, file);
}
