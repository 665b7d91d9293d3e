/*
 * Loads a profiler plugin as NCCL does, and reports events to it. It takes a command a line, and
 * replies to each.
 *
 *   load NEWEST OLDEST        replies with the version and the plugin's name
 *   init HASH RANK SIZE       replies with the mask
 *   call FUNCTION COUNT       a collective on two channels; "capture" puts one into a graph
 *   replay, Send PEER, Recv PEER
 *   collnet                   an all-reduce that does not say how many channels it has
 *   stream NUMBER             for the calls that follow; at first 0, the default stream
 *   at US                     the kernels that follow start then, on the GPU's clock
 *   end CHANNELS [US]         so many channels end, oldest first, US after their start
 *   finalize                  and unload
 *   time                      replies with the nanoseconds of CPU for a collective
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "plugins/nccl/profiler.h"

enum { CHANNELS = 2, MOST_RUNNING = 1 << 16, GPU_CLOCK = 1000000000 };

static const struct nccl_profiler *plugin;
static void *library, *context, *captured, *running[MOST_RUNNING];
static size_t started, ended;
static int version, mask;
static uint64_t start_ns = GPU_CLOCK;
static void *stream;

static void load(int newest, int oldest)
{
	char symbol[32];

	if (!(library = dlopen(getenv("NCCL_PROFILER_PLUGIN"), RTLD_NOW)))
		abort();
	for (version = newest; version >= oldest; version--) {
		snprintf(symbol, sizeof symbol, "ncclProfiler_v%d", version);
		if ((plugin = dlsym(library, symbol)))
			break;
	}
	printf("%d %s", plugin ? version : 0, plugin ? plugin->name : "none");
}

static void *start(int type, struct nccl_event *event)
{
	void *handle = NULL;

	/* In version 4 the type is one byte, and padding follows. */
	event->type_v5 = (uint64_t)type | (version == 4 ? ~UINT64_C(0xff) : 0);
	if (mask & type || (mask && type == NCCL_GROUP))
		plugin->start_event(context, &handle, event);
	if (handle && type != NCCL_KERNEL_CH)
		plugin->stop_event(handle);
	return handle;
}

/* NCCL starts a group whatever the mask is. With version 4 its launches depend on the handle. */
static void *start_in_group(int type, struct nccl_event *event)
{
	static struct nccl_event group;

	return start(NCCL_GROUP, &group) || version > 4 ? start(type, event) : NULL;
}

static void run(void *launch)
{
	for (int i = 0; i < CHANNELS; i++)
		running[started++ % MOST_RUNNING] = launch;
}

static void launch(void *call, const char *function, size_t count, uint8_t channels)
{
	static struct nccl_event event = {.coll = {.type = "ncclFloat32"}};

	event.parent = call;
	event.coll.function = function;
	event.coll.count = count;
	event.coll.channels = channels;
	run(start_in_group(NCCL_COLL, &event));
}

static void *announce(const char *function, size_t count, bool is_captured)
{
	static struct nccl_event event = {.coll_api = {.type = "ncclFloat32"}};

	event.coll_api.function = function;
	event.coll_api.count = count;
	event.coll_api.stream = stream;
	event.coll_api.is_captured = is_captured;
	return start(NCCL_COLL_API, &event);
}

static void call(const char *function, size_t count)
{
	void *handle = announce(function, count, false);

	if (version == 4 || function[0] != 'B')
		launch(handle, function, count, CHANNELS);
}

static void end(long channels, int64_t us)
{
	static struct nccl_event event;
	struct nccl_kernel_stop stop = {start_ns + (uint64_t)(us * 1000)};

	event.kernel.start_ns = start_ns;
	while (channels-- > 0 && ended < started) {
		void *handle;

		event.parent = running[ended++ % MOST_RUNNING];
		if ((handle = start(NCCL_KERNEL_CH, &event))) {
			plugin->record_state(handle, NCCL_KERNEL_CH_STOP, &stop);
			plugin->stop_event(handle);
		}
	}
}

static void measure(void)
{
	clock_t before = clock();

	for (int i = 0; i < 1000000; i++) {
		call("AllReduce", 1);
		start_ns += 100000;
		end(CHANNELS, 1);
	}
	printf("%f", (double)(clock() - before) * 1e3 / CLOCKS_PER_SEC);
}

static void init(uint64_t hash, int rank, int size)
{
	if (version == 4)
		plugin->init_v4(&context, &mask, NULL, hash, 1, size, rank, NULL);
	else
		plugin->init_v5(&context, hash, &mask, NULL, 1, size, rank, NULL);
	printf("%d", mask);
}

static void obey(const char *verb, const char *word, int second, int third)
{
	int first = (int)strtol(word, NULL, 0);

	if (!strcmp(verb, "load"))
		load(first, second);
	else if (!strcmp(verb, "init"))
		init((uint64_t)first, second, third);
	else if (!strcmp(verb, "call"))
		call(word, (size_t)second);
	else if (!strcmp(verb, "capture"))
		captured = announce("AllReduce", 1, true);
	else if (!strcmp(verb, "replay"))
		launch(captured, "AllReduce", 1, CHANNELS);
	else if (!strcmp(verb, "collnet"))
		launch(announce("AllReduce", 1, false), "AllReduce", 1, 0);
	else if (!strcmp(verb, "Send") || !strcmp(verb, "Recv"))
		run(start_in_group(NCCL_P2P, &(struct nccl_event){.p2p = {verb, .peer = first,
									  .channels = CHANNELS}}));
	else if (!strcmp(verb, "stream"))
		stream = first ? &stream : NULL;
	else if (!strcmp(verb, "at"))
		start_ns = GPU_CLOCK + (uint64_t)first * 1000;
	else if (!strcmp(verb, "end"))
		end(first, second);
	else if (!strcmp(verb, "time"))
		measure();
	else if (strcmp(verb, "finalize") != 0 || plugin->finalize(context) || dlclose(library))
		abort();
}

int main(void)
{
	static char line[256], words[4][64];

	while (fgets(line, sizeof line, stdin)) {
		memset(words, 0, sizeof words);
		sscanf(line, "%63s %63s %63s %63s", words[0], words[1], words[2], words[3]);
		obey(words[0], words[1], (int)strtol(words[2], NULL, 0),
		     (int)strtol(words[3], NULL, 0));
		puts("");
		fflush(stdout);
	}
	return 0;
}
