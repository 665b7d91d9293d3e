/* The part behind `checks:`. It runs the operator's programs, which exit as Nagios plugins do. */
#include <stdlib.h>
#include <string.h>

#include "agent/checks/reports.h"
#include "agent/checks/runner.h"
#include "agent/timer.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/spawn.h"
#include "base/text.h"
#include "source/report/codes.h"
#include "source/report/report.h"

enum { MOST_CHECKS = 32, MOST_ARGUMENTS = 64, OUTPUT_LIMIT = 64 << 10 };
enum { NAGIOS_OK, NAGIOS_WARNING, NAGIOS_CRITICAL };

struct check {
	struct agent *agent;
	char name[MAX_REPORT_NAME + 1];
	const char *argv[MOST_ARGUMENTS + 1];
	int64_t every, timeout;
	struct event *timer;

	/* The thread owns these while the program runs. */
	int status;
	bool stopped;
	char message[400];
};

struct checks {
	struct agent *agent;
	struct check *items;
	size_t count;
	struct event *start; /* defers the start, since a judgement's hook cannot report */
	bool started;
};

/* Copies the first line that is not blank, without the performance data after a '|'. */
static void first_line(const char *output, char *line, size_t size)
{
	output += strspn(output, " \t\r\n");
	text_format(line, size, "%.*s", (int)strcspn(output, "|\r\n"), output);
	text_clean(text_trim(line));
}

static void work(void *arg, const atomic_bool *stopping)
{
	struct check *check = arg;
	struct spawn spawn = {
		.argv = check->argv,
		.timeout = check->timeout,
		.output_limit = OUTPUT_LIMIT,
		.cancel = stopping,
	};
	struct error err;
	char said[300];

	check->status = runner_run(&spawn, &err);
	check->stopped = atomic_load(stopping);
	first_line(spawn.output.len ? spawn.output.data : spawn.errors, said, sizeof said);
	if (check->status < 0)
		TEXT_FORMAT(check->message, "the check gave no answer: %s", err.text);
	else if (check->status > NAGIOS_CRITICAL || !said[0])
		TEXT_FORMAT(check->message, "%s exited with status %d%s%s", check->argv[0],
			    check->status, said[0] ? ": " : "", said);
	else
		TEXT_SET(check->message, said);
	buf_free(&spawn.output);
}

static int report(const struct check *check, struct error *err)
{
	const struct finding *open = findings_find(&agent_judgement(check->agent)->findings,
						   &code_reported, check->name);
	bool answered = check->status == NAGIOS_WARNING || check->status == NAGIOS_CRITICAL;

	if (check->status == NAGIOS_OK && open)
		return agent_report_ok(check->agent, check->name, err);
	if (check->status == NAGIOS_OK) {
		agent_report_still_ok(check->agent, check->name);
		return 0;
	}
	/* Keep a critical finding: nvidia-smi may hang on the GPU that it last reported dead. */
	if (!answered && open && open->severity == SEVERITY_CRITICAL)
		return 0;
	return agent_report(check->agent, check->name,
			    check->status == NAGIOS_CRITICAL ? SEVERITY_CRITICAL : SEVERITY_WARNING,
			    check->message, 0, err);
}

static void done(void *arg)
{
	struct check *check = arg;
	struct error err;

	if (check->stopped)
		return;
	if (report(check, &err) < 0)
		log_warning("cannot report the result of the check %s: %s", check->name, err.text);
	timer_start(check->timer, check->every);
}

static void on_timer(evutil_socket_t fd, short what, void *arg)
{
	struct check *check = arg;
	struct error err;

	if (agent_offload(check->agent, work, done, check, &err) < 0) {
		log_warning("cannot run the check %s: %s", check->name, err.text);
		timer_start(check->timer, check->every);
	}
}

static const struct check *find_check(const struct checks *checks, const char *name)
{
	for (size_t i = 0; i < checks->count; i++)
		if (text_equal(checks->items[i].name, name))
			return &checks->items[i];
	return NULL;
}

/* Clears the findings of checks that were removed from the config, since nothing else would. */
static void clear_removed_checks(const struct checks *checks)
{
	json_t *before = agent_load(checks->agent, "checks"), *now = json_array();

	for (size_t i = 0; i < json_array_size(before); i++) {
		const char *name = json_string_value(json_array_get(before, i));

		if (name && !find_check(checks, name))
			agent_report_ok(checks->agent, name, NULL);
	}
	for (size_t i = 0; i < checks->count; i++)
		json_array_append_new(now, json_string(checks->items[i].name));
	if (json_array_size(now) == checks->count && (before || checks->count))
		agent_store(checks->agent, "checks", now, NULL);
	json_decref(before);
	json_decref(now);
}

static void on_start(evutil_socket_t fd, short what, void *arg)
{
	struct checks *checks = arg;

	clear_removed_checks(checks);
	for (size_t i = 0; i < checks->count; i++)
		timer_start(checks->items[i].timer, 0);
}

static void judged(void *part, const struct judgement *judgement)
{
	struct checks *checks = part;

	if (!checks->started)
		timer_start(checks->start, 0);
	checks->started = true;
}

static int read_command(struct check *check, const struct yaml *map, struct error *err)
{
	const struct yaml *command = yaml_get(map, "command");

	if (!yaml_count(command) || yaml_count(command) > MOST_ARGUMENTS)
		return yaml_error(map, err,
				  "a check needs a command: [PROGRAM, ARG], of at most %d words",
				  MOST_ARGUMENTS);
	for (size_t i = 0; i < yaml_count(command); i++) {
		const struct yaml *word = yaml_item(command, i);

		check->argv[i] = word->text;
		if (yaml_string(word, &check->argv[i], err) < 0)
			return -1;
	}
	if (command->type == YAML_SCALAR && strchr(command->text, ' '))
		return yaml_error(command, err,
				  "no shell is run; write the words as [PROGRAM, ARG]");
	return 0;
}

static int read_check(struct checks *checks, const struct yaml *map, struct error *err)
{
	static const char *const keys[] = {"name", "command", "every", "timeout", NULL};
	struct check *check = &checks->items[checks->count];

	*check = (struct check){.agent = checks->agent, .every = 5 * MINUTE, .timeout = MINUTE};
	if (yaml_map(map, keys, err) < 0 ||
	    yaml_text(yaml_get(map, "name"), check->name, sizeof check->name, err) < 0 ||
	    yaml_duration(yaml_get(map, "every"), SECOND / 10, &check->every, err) < 0 ||
	    yaml_duration(yaml_get(map, "timeout"), SECOND / 10, &check->timeout, err) < 0 ||
	    read_command(check, map, err) < 0)
		return -1;
	if (report_check_name(check->name, err) < 0)
		return yaml_blame(map, err);
	if (find_check(checks, check->name))
		return yaml_error(map, err, "another check is named '%s' too", check->name);
	checks->count++;
	return 0;
}

static int read_checks(struct checks *checks, const struct yaml *list, struct error *err)
{
	if (yaml_count(list) > MOST_CHECKS)
		return yaml_error(list, err, "more checks than the limit of %d", MOST_CHECKS);
	if (!(checks->items = calloc(yaml_count(list) + 1, sizeof *checks->items)))
		return error_no_memory(err);
	for (size_t i = 0; i < yaml_count(list); i++)
		if (read_check(checks, yaml_item(list, i), err) < 0)
			return -1;
	return 0;
}

static int set_up(struct checks *checks, const struct yaml *list, struct error *err)
{
	if (read_checks(checks, list, err) < 0)
		return -1;
	for (struct check *check = checks->items; check < checks->items + checks->count; check++)
		if (timer_new(&check->timer, agent_loop(checks->agent), on_timer, check, err) < 0)
			return -1;
	if (timer_new(&checks->start, agent_loop(checks->agent), on_start, checks, err) < 0)
		return -1;
	return reports_serve(checks->agent, err);
}

static void destroy(void *part)
{
	struct checks *checks = part;

	if (!checks)
		return;
	for (size_t i = 0; i < checks->count; i++)
		timer_free(checks->items[i].timer);
	timer_free(checks->start);
	free(checks->items);
	free(checks);
}

static void *create(struct agent *agent, const struct yaml *config, struct error *err)
{
	struct checks *checks = calloc(1, sizeof *checks);

	if (!checks) {
		error_no_memory(err);
		return NULL;
	}
	checks->agent = agent;
	runner_choose(config);
	if (set_up(checks, yaml_get(config, "checks"), err) == 0)
		return checks;
	destroy(checks);
	return NULL;
}

static int check_config(const struct yaml *config, struct error *err)
{
	struct checks *checks = calloc(1, sizeof *checks);
	int rc = checks ? read_checks(checks, yaml_get(config, "checks"), err)
			: error_no_memory(err);

	destroy(checks);
	return rc;
}

const struct part_type checks_part = {
	.keys = TEXTS("checks"),
	.create = create,
	.destroy = destroy,
	.check = check_config,
	.judged = judged,
};
