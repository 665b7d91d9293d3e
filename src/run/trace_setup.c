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
#include "lib/call.h"
#include "policy/trace_env.h"
#include "tracer/tracer.h"

#define TRACER_FILE "libripstop-trace.so"
/* How many milliseconds a rank may wait in init_process_group. ripstop_torch.py reads it. */
#define TRACE_ENV_STARTUP "RIPSTOP_TRACE_STARTUP_MS"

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
static enum trace_mode check_agent(const struct run_options *options, struct error *err)
{
	struct client_call call = {
		.socket = options->agent_socket, .path = "/healthz", .timeout = SECOND};

	if (client_ask(&call, NULL, err) == 0 || !call.no_agent)
		return TRACE_WITH_ANSWERS;
	return call_probe(client_socket(options->agent_socket)) == 0 ? TRACE_ONLY : TRACE_OFF;
}

static const char *lookup(const void *env, const char *name)
{
	return getenv(name);
}

/* The ranks may change their folder, so they get a whole path. In a pod it leads to no file. */
static int set_socket(const char *given)
{
	const char *socket = client_socket(given);
	char folder[PATH_MAX], whole[PATH_MAX];

	if (socket[0] == '/')
		return given ? setenv("RIPSTOP_SOCKET", socket, 1) : 0;
	if (!getcwd(folder, sizeof folder) || !TEXT_FORMAT(whole, "%s/%s", folder, socket))
		return -1;
	return setenv("RIPSTOP_SOCKET", whole, 1);
}

static int set_own_variables(const struct run_options *options)
{
	char launch[40], startup[24];
	uint64_t random[2];

	if (getrandom(random, sizeof random, 0) != sizeof random)
		return -1;
	TEXT_FORMAT(launch, "%016" PRIx64 "%016" PRIx64, random[0], random[1]);
	TEXT_FORMAT(startup, "%" PRId64, run_time_to_join(options));
	if (set_socket(options->agent_socket) < 0 || setenv(TRACE_ENV_STARTUP, startup, 1) < 0)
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

static void mention_own_plugin(const struct run_options *options)
{
	const char *plugin = getenv("NCCL_PROFILER_PLUGIN");

	if (plugin && strcasecmp(plugin, "none") != 0 &&
	    !strstr(plugin, "libripstop-trace-nccl.so"))
		options->say(
			"NCCL loads one profiler plugin, and NCCL_PROFILER_PLUGIN names the job's "
			"own; only PyTorch and MPI are traced, and no replay of a CUDA graph is seen");
}

enum trace_mode trace_setup(const struct run_options *options, struct error *err)
{
	char program[PATH_MAX];
	const struct trace_request request = {
		.folder = find_folder(program), .period = options->period, .lookup = lookup};
	struct strlist pairs = {0};
	enum trace_mode mode;
	int result;

	if (!request.folder)
		return error_set(err,
				 TRACER_FILE " is neither beside this program nor in %s; "
					     "install the whole package",
				 LIBRARY_FOLDER);
	if ((mode = check_agent(options, err)) == TRACE_OFF)
		return TRACE_OFF;
	result = trace_env_make(&request, &pairs, err);
	if (result == 0 && (set_own_variables(options) < 0 || set_variables(&pairs) < 0))
		result = error_errno(err, "cannot set the job's variables");
	strlist_free(&pairs);
	if (result < 0)
		return TRACE_OFF;
	mention_own_plugin(options);
	return mode;
}
