#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "client/client.h"
#include "cmd/ripstop/commands.h"
#include "cmd/ripstop/oneshot.h"
#include "nhc/import.h"
#include "spec/advice.h"
#include "spec/layers.h"
#include "spec/learn.h"

#define NO_SPEC "there is no spec; 'ripstop spec learn' writes one from a good node"

static int fail_in_oneshot(const char *text, struct buf *messages)
{
	buf_puts(messages, "ripstop: error: ");
	buf_clean(messages, text);
	buf_putc(messages, '\n');
	return EXIT_UNKNOWN;
}

static int print_oneshot(const struct oneshot_options *options, oneshot_fn *fn, void *arg)
{
	struct buf out = {0};
	struct error err;
	int status = oneshot_run(options, fn, arg, &out, &err);

	if (status >= 0)
		return cli_print(&out, status);
	buf_free(&out);
	return cli_fail(&err);
}

static int learn_from(const struct oneshot *oneshot, void *arg, struct buf *out,
		      struct buf *messages)
{
	struct strlist warnings = {0};
	struct error err;
	int rc = spec_learn(oneshot->snapshot, &oneshot->judgement->findings, out, &warnings, &err);

	for (size_t i = 0; i < warnings.count; i++)
		buf_printf(messages, "ripstop: warning: %s\n", warnings.items[i]);
	strlist_free(&warnings);
	if (rc == 0)
		return 0;
	buf_reset(out);
	return fail_in_oneshot(err.text, messages);
}

static int learn(int argc, char **argv)
{
	struct oneshot_options options = {.without_spec = true};
	const struct flag flags[] = {ONESHOT_ROOT_FLAGS(options), {0}};
	const struct cli cli = {
		.usage = "ripstop spec learn [OPTION...]",
		.about = "Prints a spec of this node as it is, and warns of what looks wrong.",
		.flags = flags,
	};

	cli_parse(&cli, argc, argv);
	return print_oneshot(&options, learn_from, NULL);
}

static int show_files(const struct oneshot *oneshot, void *arg, struct buf *out,
		      struct buf *messages)
{
	const bool *as_json = arg;
	json_t *json;

	if (oneshot->spec_error)
		return fail_in_oneshot(oneshot->spec_error, messages);
	if (!*as_json) {
		if (oneshot->spec)
			spec_to_yaml(oneshot->spec, true, out);
		else
			buf_puts(out, "# " NO_SPEC "\n");
		return 0;
	}
	json = oneshot->spec ? spec_to_json(oneshot->spec) : json_object();
	buf_json(out, json);
	buf_putc(out, '\n');
	json_decref(json);
	return 0;
}

/* Returns an exit status, or -1 if no agent runs and --socket was not given. */
static int show_agent(const char *socket, bool as_json)
{
	struct client_call call = {socket, .path = as_json ? "/v1/spec" : "/v1/spec?format=yaml"};
	struct buf out = {0};
	struct error err;

	if (client_ask(&call, &out, &err) == 0)
		return cli_print(&out, 0);
	buf_free(&out);
	return call.no_agent && !socket ? -1 : cli_fail(&err);
}

static int show(int argc, char **argv)
{
	struct oneshot_options options = {.without_helpers = true};
	const char *socket = NULL;
	bool as_json = false;
	const struct flag flags[] = {
		ONESHOT_ROOT_FLAGS(options),
		ONESHOT_SPEC_FLAGS(options),
		CLIENT_SOCKET_FLAG(&socket),
		{"json", NULL, "print JSON, without the files", .on = &as_json},
		{0},
	};
	const struct cli cli = {
		.usage = "ripstop spec show [OPTION...] [FILE]",
		.about = "Prints the spec in force, with the file that each value came from: the\n"
			 "agent's, if one runs and no file or folder is named.",
		.flags = flags,
		.max_args = 1,
	};
	int status = -1;

	if (cli_parse(&cli, argc, argv))
		options.spec = argv[1];
	if (socket || !(options.root || options.spec || options.state_dir))
		status = show_agent(socket, as_json);
	return status < 0 ? print_oneshot(&options, show_files, &as_json) : status;
}

static int check_texts(const struct spec_texts *texts, struct error *err)
{
	struct strlist warnings = {0};
	int rc = texts->count ? spec_advise(texts, &warnings, err) : error_set(err, NO_SPEC);

	for (size_t i = 0; i < warnings.count; i++)
		log_warning("%s", warnings.items[i]);
	strlist_free(&warnings);
	return rc;
}

/* Validates one file, or all of this node's layers if `file` is NULL. */
static int validate_one(const char *file, const struct spec_paths *paths, struct buf *out)
{
	struct spec_texts texts = {0};
	struct error err;
	int rc = file ? spec_texts_read_alone(&texts, file, &err)
		      : spec_texts_read(&texts, paths, &err);

	if (rc == 0)
		rc = check_texts(&texts, &err);
	for (size_t i = 0; rc == 0 && i < texts.count; i++) {
		buf_clean(out, texts.items[i].name);
		buf_puts(out, spec_text_is_blank(&texts.items[i]) ? ": valid, but empty\n"
								  : ": valid\n");
	}
	spec_texts_free(&texts);
	return rc < 0 ? cli_fail(&err) : 0;
}

static int validate(int argc, char **argv)
{
	struct oneshot_options options = {0};
	const struct flag flags[] = {
		{"root", "DIR", "look for the spec's files under DIR", .text = &options.root},
		ONESHOT_SPEC_FLAGS(options),
		{0},
	};
	const struct cli cli = {
		.usage = "ripstop spec validate [OPTION...] [FILE...]",
		.about =
			"Checks each FILE (- is standard input), or else all layers of this node's\n"
			"spec. It reads no hardware. Exits 3 if there is a mistake.",
		.flags = flags,
		.max_args = argc,
	};
	int count = cli_parse(&cli, argc, argv), status = 0;
	struct spec_paths paths = {options.root, options.spec, options.state_dir};
	struct buf out = {0};

	if (!count || options.spec)
		status = validate_one(NULL, &paths, &out);
	for (int i = 1; i <= count; i++)
		status |= validate_one(argv[i], NULL, &out);
	return cli_print(&out, status);
}

static void describe_unjudged(const json_t *keys, struct buf *out)
{
	for (size_t i = 0; i < json_array_size(keys); i++) {
		buf_puts(out, i ? ", " : "no longer judged: ");
		buf_clean(out, json_string_value(json_array_get(keys, i)));
	}
	if (json_array_size(keys))
		buf_putc(out, '\n');
}

static void describe_reply(const json_t *reply, const char *done, bool dry_run, struct buf *out)
{
	const json_t *findings = json_object_get(reply, "findings");
	const char *verdict = json_get_text(reply, "verdict");

	buf_puts(out, dry_run ? "nothing changed" : done);
	if (verdict[0]) {
		buf_printf(out, "; the node %s ", dry_run ? "would be" : "is");
		buf_clean(out, verdict);
	}
	buf_putc(out, '\n');
	describe_unjudged(json_object_get(reply, "no_longer_judged"), out);
	for (size_t i = 0; i < json_array_size(findings); i++) {
		struct finding finding;

		if (finding_from_json(&finding, json_array_get(findings, i)) == 0 &&
		    finding.severity > SEVERITY_INFO)
			buf_printf(out, "%-8s  %s  %s\n", severity_names[finding.severity],
				   finding.subject, finding.message);
	}
}

/* A NULL text removes the pushed layer. */
static int send_change(const char *socket, const struct spec_text *text, bool dry_run)
{
	struct client_call call = {socket, text ? "PUT" : "DELETE",
				   dry_run ? "/v1/spec?dry_run=1" : "/v1/spec",
				   text ? text->text : NULL, text ? text->len : 0};
	struct buf out = {0};
	struct error err;
	json_t *reply = client_ask_json(&call, &err);
	int verdict = name_index(verdict_names, json_get_text(reply, "verdict"));

	if (!reply)
		return cli_fail(&err);
	describe_reply(reply, text ? "pushed" : "dropped the pushed spec", dry_run, &out);
	json_decref(reply);
	return cli_print(&out, !dry_run ? 0 : verdict < 0 ? EXIT_UNKNOWN : verdict);
}

/* Checks the file here first, so that an error names that file instead of pushed.yaml. */
static int push_file(const char *socket, const char *path, bool dry_run)
{
	struct spec_texts texts = {0};
	struct error err;
	int status, rc = spec_texts_read_alone(&texts, path, &err);

	if (rc == 0 && spec_text_is_blank(texts.items))
		rc = error_set(&err, "%s is empty; to remove the pushed spec, use --drop",
			       texts.items[0].name);
	if (rc < 0 || check_texts(&texts, &err) < 0)
		status = cli_fail(&err);
	else
		status = send_change(socket, &texts.items[0], dry_run);
	spec_texts_free(&texts);
	return status;
}

static int push(int argc, char **argv)
{
	const char *socket = NULL, *file = NULL;
	bool dry_run = false, drop = false;
	const struct flag flags[] = {
		{"dry-run", NULL, "change nothing; exit by the verdict it would give",
		 .on = &dry_run},
		{"drop", NULL, "remove the pushed layer", .on = &drop},
		{"spec", "FILE", "the same as FILE", .text = &file},
		CLIENT_SOCKET_FLAG(&socket),
		{0},
	};
	const struct cli cli = {
		.usage = "ripstop spec push [OPTION...] FILE|--drop",
		.about = "Replaces the agent's pushed layer by FILE (- is standard input).",
		.flags = flags,
		.max_args = 1,
	};
	int count = cli_parse(&cli, argc, argv), given = count + drop + (file != NULL);

	if (given > 1 || (!given && isatty(STDIN_FILENO))) {
		log_error("expected one FILE, or --drop; see 'ripstop spec push --help'");
		return EXIT_UNKNOWN;
	}
	if (drop)
		return send_change(socket, NULL, dry_run);
	return push_file(socket, count ? argv[1] : file ? file : "-", dry_run);
}

static int import_nhc(int argc, char **argv)
{
	const struct flag flags[] = {{0}};
	const struct cli cli = {
		.usage = "ripstop spec import-nhc FILE",
		.about =
			"Prints a spec from an nhc.conf (- is standard input), and lists the lines that it\n"
			"cannot carry over. It runs nothing from the file.",
		.flags = flags,
		.min_args = 1,
		.max_args = 1,
	};
	struct buf text = {0}, out = {0};
	struct strlist warnings = {0};
	struct error err;
	int rc;

	cli_parse(&cli, argc, argv);
	rc = file_read_input(argv[1], NHC_FILE_LIMIT, &text, &err);
	if (rc == 0)
		rc = nhc_import(buf_text(&text), text.len, argv[1], &out, &warnings, &err);
	for (size_t i = 0; rc == 0 && i < warnings.count; i++)
		log_warning("%s", warnings.items[i]);
	if (rc == 0 && warnings.count)
		log_warning("to keep those checks, run NHC as the check program " NHC_CHECK_PROGRAM
			    "; the end of the spec shows how");
	strlist_free(&warnings);
	buf_free(&text);
	if (rc == 0)
		return cli_print(&out, 0);
	buf_free(&out);
	return cli_fail(&err);
}

int cmd_spec(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*run)(int argc, char **argv);
	} actions[] = {{"learn", learn},
		       {"show", show},
		       {"validate", validate},
		       {"push", push},
		       {"import-nhc", import_nhc}};
	const struct flag flags[] = {{0}};
	const struct cli cli = {
		.usage = "ripstop spec learn|show|validate|push|import-nhc [OPTION...]",
		.about = "  learn       print a spec of this node as it is\n"
			 "  show        print the spec in force, and where each value came from\n"
			 "  validate    check a spec's files for mistakes\n"
			 "  push        give the agent a layer that survives restarts\n"
			 "  import-nhc  print a spec from an nhc.conf",
		.flags = flags,
		.min_args = 1,
		.max_args = argc,
		.stop_at_arg = true,
	};
	int count = cli_parse(&cli, argc, argv);

	for (size_t i = 0; i < COUNT(actions); i++)
		if (text_equal(argv[1], actions[i].name))
			return actions[i].run(count, argv + 1);
	log_error("expected learn, show, validate or push, or import-nhc; saw '%.80s'", argv[1]);
	return EXIT_UNKNOWN;
}
