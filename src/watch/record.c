#include "watch/record.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"

#define RECORD_VERSION 1
/* An agent from before tracing must not take a traced rank over: it would ignore `report_only`. */
#define TRACED_RECORD_VERSION 2
#define RECORD_LIMIT ((size_t)1 << 20)

static json_t *reported_to_json(const struct watch_client *client)
{
	json_t *list = json_array();

	for (size_t i = 0; i < client->slots; i++) {
		const struct watch *w = &client->watches[i];

		if (w->generation && w->status != WATCH_RUNNING &&
		    json_array_append_new(
			    list, json_pack("{s:I, s:I, s:s, s:I, s:I, s:i, s:i, s:I, s:I}", "slot",
					    (json_int_t)i, "life", (json_int_t)w->generation, "id",
					    w->id, "period", (json_int_t)w->period, "drops",
					    (json_int_t)w->drops, "range", w->range, "status",
					    w->status, "beat_ns", (json_int_t)w->beat_ns, "beat",
					    (json_int_t)w->beat)) < 0) {
			json_decref(list);
			return NULL;
		}
	}
	return list;
}

static int reported_from_json(struct watch_client *client, const json_t *json)
{
	uint64_t slot = (uint64_t)json_get_int(json, "slot", -1);
	struct watch *w = slot < RIPSTOP_WATCHES_MAX ? watch_client_place(client, slot) : NULL;

	if (!w)
		return -1;
	*w = (struct watch){
		.generation = (uint32_t)json_get_int(json, "life", 0),
		.period = (uint32_t)json_get_int(json, "period", 0),
		.drops = (uint32_t)json_get_int(json, "drops", 0),
		.range = (enum ripstop_range)((uint64_t)json_get_int(json, "range", 0) %
					      (RIPSTOP_RANGE_NODE + 1)),
		.status = json_get_int(json, "status", 0) == WATCH_SUSPENDED ? WATCH_SUSPENDED
									     : WATCH_STALLED,
		.beat_ns = json_get_int(json, "beat_ns", 0),
		.beat = json_get_int(json, "beat", 0),
		.step = RIPSTOP_NO_STEP,
	};
	TEXT_SET(w->id, json_get_text(json, "id"));
	return 0;
}

/* There is no fsync, since no watch survives a reboot. */
static int replace_record(int folder, uint64_t session, const struct buf *text)
{
	int fd = watch_client_open(folder, session, "new", O_CREAT | O_TRUNC);
	int rc = fd < 0 ? -1 : file_write_all(fd, text->data, text->len);

	file_close(fd);
	if (rc < 0)
		return -1;
	return watch_client_rename(folder, session, "new", "json");
}

int watch_record_save(const struct watch_client *client, int folder, const char *boot)
{
	json_t *record = json_pack(
		"{s:i, s:s, s:I, s:i, s:i, s:I, s:s, s:I, s:b, s:b, s:o}", "version",
		client->traced ? TRACED_RECORD_VERSION : RECORD_VERSION, "boot", boot, "uid",
		(json_int_t)client->uid, "pid", client->pid, "subject", client->subject, "started",
		(json_int_t)client->started, "job", client->job, "rank", (json_int_t)client->rank,
		"listening", client->listening, "traced", client->traced, "reported",
		reported_to_json(client));
	struct buf text = {0};
	int rc;

	buf_json(&text, record);
	rc = text.failed ? error_no_memory(NULL) : replace_record(folder, client->session, &text);
	buf_free(&text);
	json_decref(record);
	return rc;
}

static json_t *read_record(int folder, uint64_t session, struct error *err)
{
	int fd = watch_client_open(folder, session, "json", 0);
	struct buf text = {0};
	json_t *record = NULL;

	if (fd < 0) {
		error_errno(err, "cannot open its record");
	} else if (file_read_fd(fd, "its record", RECORD_LIMIT, &text, err) == 0) {
		errno = EINVAL; /* unless an allocation fails */
		record = json_parse(buf_text(&text), text.len, err);
	}
	file_close(fd);
	buf_free(&text);
	return record;
}

static int check_record(const json_t *record, const char *boot, struct error *err)
{
	bool traced = json_is_true(json_object_get(record, "traced"));

	errno = EPROTO;
	if (json_get_int(record, "version", 0) > (traced ? TRACED_RECORD_VERSION : RECORD_VERSION))
		return error_set(err, "a newer ripstopd wrote it; upgrade this one");
	errno = EINVAL;
	if (!text_equal(json_get_text(record, "boot"), boot))
		return error_set(err, "it is from before the last boot");
	return 0;
}

static int from_record(struct watch_client *client, const json_t *record, struct error *err)
{
	const json_t *reported = json_object_get(record, "reported");

	client->uid = (uid_t)json_get_int(record, "uid", -1);
	client->subject = (pid_t)json_get_int(record, "subject", 0);
	client->started = json_get_int(record, "started", -1);
	client->rank = json_get_int(record, "rank", -1);
	client->listening = json_is_true(json_object_get(record, "listening"));
	TEXT_SET(client->job, json_get_text(record, "job"));
	watch_client_restore_pid(client, (pid_t)json_get_int(record, "pid", 0));
	errno = EINVAL; /* unless an allocation fails */
	for (size_t i = 0; i < json_array_size(reported); i++)
		if (reported_from_json(client, json_array_get(reported, i)) < 0)
			return error_errno(err, "cannot restore its watches");
	return 0;
}

static struct watch_client *restore(int folder, uint64_t session, const json_t *record,
				    struct error *err)
{
	struct watch_client *client = watch_client_reopen(folder, session);

	if (!client)
		error_errno(err, "cannot open its files");
	else if (from_record(client, record, err) == 0)
		return client;
	watch_client_destroy(client);
	return NULL;
}

struct watch_client *watch_record_load(int folder, uint64_t session, const char *boot,
				       struct error *err)
{
	json_t *record = read_record(folder, session, err);
	struct watch_client *client = NULL;

	if (record && check_record(record, boot, err) == 0)
		client = restore(folder, session, record, err);
	json_decref(record);
	return client;
}
