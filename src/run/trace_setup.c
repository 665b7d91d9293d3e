#include "run/trace_setup.h"

#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "client/client.h"
#include "policy/trace_env.h"
#include "tracer/tracer.h"

#define TRACER_FILE "libripstop-trace.so"

static bool holds_tracer(const char *folder)
{
	char path[PATH_MAX];

	return TEXT_FORMAT(path, "%s/" TRACER_FILE, folder) && access(path, R_OK) == 0;
}

/* In a build tree, the libraries are beside the program. */
static const char *find_folder(char program[PATH_MAX])
{
	const char *beside = realpath("/proc/self/exe", program) ? dirname(program) : NULL;

	if (beside && holds_tracer(beside))
		return beside;
	return holds_tracer(LIBRARY_FOLDER) ? LIBRARY_FOLDER : NULL;
}

/* Otherwise every rank would say so. An agent that is only busy is left to the ranks. */
static int check_agent(const struct run_options *options, struct error *err)
{
	struct client_call call = {
		.socket = options->agent_socket, .path = "/healthz", .timeout = SECOND};

	return client_ask(&call, NULL, err) < 0 && call.no_agent ? -1 : 0;
}

static const char *lookup(const void *env, const char *name)
{
	return getenv(name);
}

/* The ranks may change their folder, so they get the socket's whole path. */
static int set_own_variables(const struct run_options *options)
{
	char launch[40], socket[PATH_MAX];
	uint64_t random[2];

	if (getrandom(random, sizeof random, 0) != sizeof random)
		return -1;
	TEXT_FORMAT(launch, "%016" PRIx64 "%016" PRIx64, random[0], random[1]);
	if (options->agent_socket && realpath(options->agent_socket, socket) &&
	    setenv("RIPSTOP_SOCKET", socket, 1) < 0)
		return -1;
	return setenv(TRACE_ENV_LAUNCH, launch, 1);
}

static int set_variables(const struct strlist *pairs)
{
	for (size_t i = 0; i < pairs->count; i++) {
		char *value = pairs->items[i], *name = strsep(&value, "=");

		if (setenv(name, value, 1) < 0)
			return -1;
	}
	return 0;
}

int trace_setup(const struct run_options *options, struct error *err)
{
	char program[PATH_MAX];
	const struct trace_request request = {
		.folder = find_folder(program), .period = options->period, .lookup = lookup};
	struct strlist pairs = {0};
	int result;

	if (!request.folder)
		return error_set(err,
				 TRACER_FILE " is neither beside this program nor in %s; "
					     "install the whole package",
				 LIBRARY_FOLDER);
	if (check_agent(options, err) < 0)
		return -1;
	result = trace_env_make(&request, &pairs, err);
	if (result == 0 && (set_own_variables(options) < 0 || set_variables(&pairs) < 0))
		result = error_errno(err, "cannot set the job's variables");
	strlist_free(&pairs);
	return result;
}
