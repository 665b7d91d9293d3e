/* Connects the clients that are traced ranks with the store of traces. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "ripstop_segment.h"
#include "watch/private.h"

int registry_open_segment(struct registry *registry, struct watch_client *client,
			  const struct wire_request *request)
{
	char launch[SEGMENT_LAUNCH_MAX + 1] = "";
	const struct trace_owner owner = {client->session, client->uid, client->pid, client->job,
					  launch};
	int fd;

	errno = EPROTO;
	if (request->slot != SEGMENT_MAGIC)
		return -1;
	memcpy(launch, request->job, SEGMENT_LAUNCH_MAX);
	text_clean(launch);
	if ((fd = trace_store_open(&registry->traces, &owner, clock_wall())) < 0)
		return -1;
	client->traced = client->unsaved = true;
	registry_listen_for_exits(registry);
	return fd;
}

/* Whether the last inspection found it stopped. A process that is killed runs again to exit. */
static bool was_stopped(const struct watch_client *client, const struct watch *watch)
{
	int64_t seen = client->awake_since - REVIEW_INTERVAL;

	return client->awake_since && watch->status != WATCH_STALLED && seen >= watch->beat &&
	       client->inspected - seen <= (client->gone ? 2 * REVIEW_INTERVAL : 0);
}

/* The tracer's watch is in the first slot. A watch that has been removed keeps its last values. */
static struct trace_watch watch_of(const struct watch_client *client)
{
	const struct watch *watch = client->slots ? client->watches : NULL;
	struct instant now = clock_now();
	int64_t to_wall = now.wall - now.mono, awake_since;

	if (!watch || !watch->period)
		return (struct trace_watch){"idle"};
	awake_since = watch->status == WATCH_STALLED ? client->awake_since : 0;
	return (struct trace_watch){
		.status = watch->generation ? watch_status_names[watch->status] : "idle",
		.last_beat = watch->beat + to_wall,
		.period = watch->period,
		.stalled = watch->status != WATCH_RUNNING && (watch->generation || client->gone)
				   ? watch_deadline(watch, awake_since) + to_wall
				   : 0,
		.stopped = was_stopped(client, watch),
	};
}

/* /proc has the status until the parent has waited, and the pidfd only from then on. */
void registry_note_exit(struct watch_client *client, const struct activity *activity)
{
	if (!client->ended)
		client->ended = clock_wall();
	if (client->exit_status < 0)
		client->exit_status = exit_status_of(client->pidfd);
	if (client->exit_status < 0 && activity && activity->has_exit_status)
		client->exit_status = activity->exit_status;
	client->subject_died |= client->exit_status > 0 && exit_is_death(client->exit_status);
}

static void end_trace(struct registry *registry, uint64_t session, struct trace_watch watch,
		      struct trace_end end)
{
	watch.status = "ended";
	if (trace_store_end(&registry->traces, session, &watch, &end) < 0 && registry->options.warn)
		registry->options.warn("the trace of a rank that has ended is lost: %s",
				       strerror(errno));
}

void registry_update_trace(struct registry *registry, struct watch_client *client)
{
	if (!client->gone) {
		trace_files_trim(registry->folder, client->session);
		return;
	}
	end_trace(registry, client->session, watch_of(client),
		  (struct trace_end){client->ended, client->exit_status, client->ended_unseen});
	client->traced = false;
}

/* Its slots are gone if they were damaged, or from before the last boot. */
int registry_recover_trace(struct registry *registry, const char *name, struct error *err)
{
	uint64_t session = strtoull(name, NULL, 16);
	struct watch_client *client = registry_find_client(registry, session);
	int slots;

	if (trace_store_recover(&registry->traces, session, err) < 0)
		return -1;
	if (!trace_store_is_running(&registry->traces, session))
		return 0;
	if (client) {
		client->traced = true;
		registry_listen_for_exits(registry);
	} else if ((slots = watch_client_open(registry->folder, session, "slots", 0)) >= 0) {
		file_close(slots);
	} else if (errno == ENOENT) {
		end_trace(registry, session, (struct trace_watch){0},
			  (struct trace_end){clock_wall(), -1, true});
	}
	return 0;
}

int registry_list_traces(const struct registry *registry, const char *job, struct trace_list *list)
{
	if (trace_store_list(&registry->traces, job, list) < 0)
		return -1;
	for (size_t i = 0; i < list->count; i++) {
		const struct watch_client *client =
			registry_find_client(registry, list->items[i].session);

		if (client)
			list->items[i].watch = watch_of(client);
	}
	return 0;
}

const char *registry_job_of_launch(const struct registry *registry, const char *launch)
{
	return trace_store_job_of_launch(&registry->traces, launch);
}
