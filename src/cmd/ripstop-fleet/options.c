#include "cmd/ripstop-fleet/options.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "cmd/ripstop-fleet/schedulers.h"

#define NODES_FILE_LIMIT ((size_t)16 << 20)
enum { TOKEN_LIMIT = 4096, MOST_PARALLEL = 4096, PROGRESS_STEPS = 200 };

static int check_range(const char *flag, int64_t value, int64_t most, struct error *err)
{
	if (value >= 1 && value <= most)
		return 0;
	return error_set(err, "--%s: expected 1 to %" PRId64 ", saw %" PRId64, flag, most, value);
}

/* Checks the TLS files first, or a missing one would be reported as a failure of every node. */
static int check_tls(struct fleet *fleet, struct error *err)
{
	const char *files[] = {fleet->ca, fleet->cert, fleet->key};

	if (fleet->key && !fleet->cert)
		return error_set(err, "--key needs --cert");
	for (size_t i = 0; i < COUNT(files); i++) {
		if (files[i] && access(files[i], R_OK) < 0)
			return error_errno(err, "cannot read %s", files[i]);
		fleet->tls |= files[i] != NULL;
	}
	return 0;
}

static int check_flags(struct options *options, struct error *err)
{
	struct fleet *fleet = &options->fleet;

	if (!options_choose_nodes(options))
		return error_set(err, "choose nodes with --nodes, --nodes-file, --partition, --job "
				      "or --selector");
	if (options->json && text_equal(options->html, "-"))
		return error_set(err, "--json and --html - cannot both have standard output");
	if (fleet->timeout <= 0 || fleet->timeout > HOUR)
		return error_set(err, "--timeout: expected more than 0 and at most 1h");
	if (check_range("port", fleet->port, UINT16_MAX, err) < 0 ||
	    check_range("parallel", fleet->parallel, MOST_PARALLEL, err) < 0)
		return -1;
	return check_tls(fleet, err);
}

static int read_token(struct options *options, struct error *err)
{
	struct buf *file = &options->token;

	if (file_read(options->token_file, TOKEN_LIMIT, file, err) < 0)
		return error_prefix(err, "--token-file");
	if (!(options->fleet.token = buf_only_line(file)))
		return error_set(err, "--token-file: %s should hold one line, the token",
				 options->token_file);
	return 0;
}

static int add_file(struct targets *targets, const char *path, struct error *err)
{
	struct buf text = {0};
	int rc = file_read_input(path, NODES_FILE_LIMIT, &text, err);

	if (rc == 0)
		rc = targets_add_lines(targets, buf_text(&text), text.len, path, err);
	buf_free(&text);
	return rc;
}

static int add_targets(const struct options *options, struct targets *targets, struct error *err)
{
	for (size_t i = 0; i < options->nodes.count; i++)
		if (targets_add_list(targets, options->nodes.items[i], err) < 0)
			return error_prefix(err, "--nodes");
	for (size_t i = 0; i < options->files.count; i++)
		if (add_file(targets, options->files.items[i], err) < 0)
			return -1;
	return schedulers_add(options, targets, err);
}

static int settle_targets(const struct options *options, struct targets *targets, struct error *err)
{
	struct strlist names = {0};
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < options->excluded.count; i++)
		if (hostlist_expand(options->excluded.items[i], TARGETS_MAX, &names, err) < 0)
			rc = error_prefix(err, "--exclude");
	strlist_sort(&names);
	targets_settle(targets, &names);
	strlist_free(&names);
	return rc == 0 && !targets->count ? error_set(err, "that choice holds no node") : rc;
}

/* The last few answers are counted one by one, since the user is then waiting for those. */
static void show_progress(const char *doing, size_t done, size_t count)
{
	if (done == count)
		fputs("\r\033[K", stderr);
	else if (count - done < PROGRESS_STEPS || done % (count / PROGRESS_STEPS) == 0)
		fprintf(stderr, "\r\033[K%s: %zu of %zu nodes", doing, done, count);
}

bool options_choose_nodes(const struct options *options)
{
	return options->nodes.count || options->files.count || options->partition || options->job ||
	       options->selector;
}

int options_open(struct options *options)
{
	struct fleet *fleet = &options->fleet;
	struct error *err = &options->err;

	if (isatty(STDERR_FILENO))
		fleet->progress = show_progress;
	if (check_flags(options, err) < 0 ||
	    (options->token_file && read_token(options, err) < 0) ||
	    add_targets(options, &fleet->targets, err) < 0 ||
	    settle_targets(options, &fleet->targets, err) < 0)
		return -1;
	return fleet_check_safe(fleet, err);
}

void options_free(struct options *options)
{
	strlist_free(&options->nodes);
	strlist_free(&options->files);
	strlist_free(&options->excluded);
	buf_free(&options->token);
	targets_free(&options->fleet.targets);
}
