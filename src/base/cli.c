#include "base/cli.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"

static _Noreturn void print_help(const struct cli *cli)
{
	printf("usage: %s\n\n%s\n\n", cli->usage, cli->about);
	for (const struct flag *flag = cli->flags; flag && flag->name; flag++) {
		char left[64];

		TEXT_FORMAT(left, "--%s %s", flag->name, flag->value ? flag->value : "");
		printf("  %-24s %s\n", left, flag->help);
	}
	printf("  %-24s %s\n", "--help", "show this text");
	exit(0);
}

static const struct flag *find_flag(const struct cli *cli, const char *arg, struct error *err)
{
	const char *known[64] = {"help"};
	size_t count = 1;
	char name[64];

	TEXT_SET(name, arg + strspn(arg, "-"));
	name[strcspn(name, "=")] = '\0';
	for (const struct flag *flag = cli->flags; flag && flag->name; flag++) {
		if (arg[1] == '-' && text_equal(flag->name, name))
			return flag;
		if (count + 1 < COUNT(known))
			known[count++] = flag->name;
	}
	error_set(err, "unknown option %.80s%s", arg, text_suggest(name, known, "--").text);
	return NULL;
}

static int store(const struct flag *flag, const char *value, struct error *err)
{
	if (!flag->value) {
		*flag->on = true;
		return value ? error_set(err, "takes no value") : 0;
	}
	if (!value)
		return error_set(err, "needs a value, %s", flag->value);
	if (flag->duration && units_may_mean_months(value))
		log_warning("--%s: '%.40s' is read as minutes, not months", flag->name, value);
	if (flag->duration)
		return units_duration(value, flag->duration, err);
	if (flag->number)
		return units_integer(value, 0, INT32_MAX, flag->number, err);
	if (flag->list)
		return strlist_add(flag->list, value) < 0 ? error_no_memory(err) : 0;
	*flag->text = value;
	return 0;
}

/* Returns how many of `args` the flag consumed. */
static int parse_flag(const struct cli *cli, char **args, struct error *err)
{
	const char *equals = strchr(args[0], '='), *value = equals ? equals + 1 : NULL;
	const struct flag *flag;
	bool takes_next;

	if (text_equal(args[0], "--help") || text_equal(args[0], "-h"))
		print_help(cli);
	if (text_equal(args[0], "--version")) {
		printf("%.*s %s\n", (int)strcspn(cli->usage, " "), cli->usage, RIPSTOP_VERSION);
		exit(0);
	}
	if (!(flag = find_flag(cli, args[0], err)))
		return -1;
	takes_next = flag->value && !equals;
	if (store(flag, takes_next ? args[1] : value, err) < 0)
		return error_prefix(err, "--%s", flag->name);
	return 1 + takes_next;
}

static int parse(const struct cli *cli, int argc, char **argv, struct error *err)
{
	bool only_args = false;
	int count = 0;

	for (int i = 1, taken; i < argc; i += taken) {
		taken = 1;
		if (only_args || argv[i][0] != '-' || !argv[i][1]) {
			argv[++count] = argv[i];
			only_args |= cli->stop_at_arg;
		} else if (text_equal(argv[i], "--")) {
			only_args = true;
		} else if ((taken = parse_flag(cli, argv + i, err)) < 0) {
			return -1;
		}
	}
	argv[count + 1] = NULL;
	if (count < cli->min_args)
		return error_set(err, "an argument is missing");
	if (count > cli->max_args)
		return error_set(err, "unexpected argument '%.80s'", argv[cli->max_args + 1]);
	return count;
}

int cli_parse(const struct cli *cli, int argc, char **argv)
{
	struct error err;
	int count = parse(cli, argc, argv, &err);

	if (count < 0) {
		cli_fail(&err);
		fprintf(stderr, "usage: %s\nAdd --help for more.\n", cli->usage);
		exit(EXIT_UNKNOWN);
	}
	return count;
}

int cli_fail(const struct error *err)
{
	log_error("%s", err->text);
	return EXIT_UNKNOWN;
}

int cli_print(struct buf *out, int status)
{
	struct error err;
	int rc = 0;

	if (out->failed)
		rc = error_no_memory(&err);
	else if (file_write_all(STDOUT_FILENO, out->data, out->len) < 0)
		rc = error_errno(&err, "cannot write the result");
	buf_free(out);
	return rc < 0 ? cli_fail(&err) : status;
}

bool cli_colour(void)
{
	const char *no_colour = getenv("NO_COLOR");

	return isatty(STDOUT_FILENO) && !(no_colour && no_colour[0]) &&
	       !text_equal(getenv("TERM"), "dumb");
}

int cli_unknown_command(const char *program, const char *word, const char *const *known)
{
	log_error("unknown command '%.80s'%s", word, text_suggest(word, known, "").text);
	fprintf(stderr, "%s --help lists the commands.\n", program);
	return EXIT_UNKNOWN;
}

static void *allocate_or_exit(size_t size)
{
	void *memory = malloc(size);

	if (!memory) {
		log_error("out of memory");
		_exit(EXIT_UNKNOWN);
	}
	return memory;
}

void cli_guard_json(void)
{
	json_set_alloc_funcs(allocate_or_exit, free);
}
