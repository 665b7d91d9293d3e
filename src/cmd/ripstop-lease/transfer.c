/* export and import. */
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cmd/ripstop-lease/commands.h"
#include "lease/state.h"

static bool is_file(const char *argument)
{
	return argument && !text_equal(argument, "-");
}

/* The export is renamed into place, which must not replace /dev/stdout or the store itself. */
static int check_target(const char *path, const char *store, struct error *err)
{
	struct stat target, own;

	if (!is_file(path) || lstat(path, &target) < 0)
		return 0;
	if (!S_ISREG(target.st_mode))
		return error_set(err,
				 "%s is not a regular file; name one, or none for standard output",
				 path);
	if (store && stat(store, &own) == 0 && own.st_dev == target.st_dev &&
	    own.st_ino == target.st_ino)
		return error_set(err, "%s is the store itself; export to another file", path);
	return 0;
}

static int write_export(const char *path, struct buf *text, struct error *err)
{
	int rc;

	if (!is_file(path) || text->failed)
		return cli_print(text, 0);
	rc = file_replace(path, text->data, text->len, 0600, err);
	buf_free(text);
	return rc < 0 ? cli_fail(err) : 0;
}

int cmd_export(struct context *context)
{
	const struct flag flags[] = {COMMON_FLAGS(context), {0}};
	struct lease_state state = {0};
	struct buf text = {0};
	int rc = -1;

	cli_parse(
		&(struct cli){
			"ripstop lease export [FILE] [OPTION...]",
			"Writes the whole state as JSON, with the secrets of any cookies, to a "
			"file\nthat only you can read, or to standard output.",
			flags, 0, 1},
		context->argc, context->argv);
	if (context->clean)
		error_set(&context->err, "--clean would leave nothing to export");
	else if (context_open_manager(context) == 0 &&
		 check_target(context->argv[1], context->config->store.path, &context->err) == 0 &&
		 (rc = allocator_dump(&context->manager->allocator, &state, &context->err)) == 0)
		state_export(&state, &text);
	lease_state_free(&state);
	return rc < 0 ? context_exit_status(context, -1)
		      : write_export(context->argv[1], &text, &context->err);
}

static int read_export(const char *path, enum key_kind kind, struct lease_state *state,
		       struct error *err)
{
	const char *name = is_file(path) ? path : "standard input";
	struct buf text = {0};
	int rc = is_file(path) ? file_read(path, STATE_LIMIT, &text, err)
			       : file_read_fd(STDIN_FILENO, name, STATE_LIMIT, &text, err);

	if (rc == 0 && (rc = state_import(text.data, text.len, state, err)) < 0)
		error_prefix(err, "%s", name);
	if (rc == 0 && state->kind != kind)
		rc = error_set(err, "%s holds keys of the kind %s, and the pool's kind is %s", name,
			       kind_names[state->kind], kind_names[kind]);
	buf_free(&text);
	return rc;
}

/* An export lacks any lease that was granted after it, and does not record its own time. */
static void warn_of_age(const struct lease_state *state)
{
	int64_t last = 0;

	for (size_t i = 0; i < state->leases.count; i++)
		last = MAX(last, state->leases.items[i].granted);
	log_warning(
		"the export's newest lease: %s. Keys that were granted after the export may be "
		"live, and can now go out again; if there are any, cancel or requeue their jobs",
		last ? clock_format(last).text : "none");
}

/* The file is checked in full before --clean sets anything aside. */
static int import(struct context *context, struct lease_state *state, struct error *err)
{
	if (context_load_config(context) < 0 ||
	    read_export(context->argv[1], context->config->pool.kind, state, err) < 0 ||
	    context_restore(context, state) < 0)
		return -1;
	log_info("imported %zu leases and %zu resting keys", state->leases.count,
		 state->resting_count);
	warn_of_age(state);
	if (lease_manager_sync(context->manager, SYNC_ALL, err) < 0)
		return error_prefix(err,
				    "the fabric lacks them until 'ripstop lease sync' succeeds");
	return 0;
}

int cmd_import(struct context *context)
{
	const struct flag flags[] = {COMMON_FLAGS(context), {0}};
	struct lease_state state = {0};
	int rc;

	cli_parse(
		&(struct cli){
			"ripstop lease import [FILE] [OPTION...]",
			"Fills a store that has given out no key from an export, in a file or "
			"on\nstandard input.",
			flags, 0, 1},
		context->argc, context->argv);
	rc = import(context, &state, &context->err);
	lease_state_free(&state);
	return context_exit_status(context, rc);
}
