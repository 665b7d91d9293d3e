#include "alarm/receiver.h"

#include <inttypes.h>
#include <sys/param.h>

#include "alarm/alarm.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/text.h"

enum { DELIVERY_LIMIT = 32 };

const char *const receiver_kinds[] = {"alertmanager", "webhook", NULL};

static void set_key(struct receiver *receiver)
{
	uint64_t hash = hash64_text(HASH64_START + receiver->kind, buf_text(&receiver->url));

	TEXT_FORMAT(receiver->key, "%016" PRIx64, hash);
}

int receiver_open(struct receiver *receiver, const struct yaml *entry, const char *complete_if,
		  struct error *err)
{
	static const char *const keys[] = {"alertmanager", "webhook", ENDPOINT_KEYS, NULL};

	if (entry->type == YAML_MAP && yaml_map(entry, keys, err) < 0)
		return -1;
	if (entry->type != YAML_MAP ||
	    !yaml_get(entry, "alertmanager") == !yaml_get(entry, "webhook"))
		return yaml_error(entry, err,
				  "expected each receiver to be either {alertmanager: URL} or "
				  "{webhook: URL}");
	receiver->kind = yaml_get(entry, "webhook") ? RECEIVER_WEBHOOK : RECEIVER_ALERTMANAGER;
	if (endpoint_open(&receiver->endpoint, entry, receiver_kinds[receiver->kind], err) < 0)
		return -1;
	if (receiver->kind == RECEIVER_WEBHOOK)
		buf_puts(&receiver->url, receiver->endpoint.url);
	else
		endpoint_url(&receiver->endpoint, "/api/v2/alerts", complete_if, &receiver->url);
	set_key(receiver);
	receiver->outbox.notices = json_array();
	return receiver->outbox.notices && !receiver->url.failed ? 0 : error_no_memory(err);
}

void receiver_close(struct receiver *receiver)
{
	endpoint_close(&receiver->endpoint);
	buf_free(&receiver->url);
	json_decref(receiver->outbox.notices);
}

void receiver_add(struct receiver *receiver, const json_t *notices)
{
	for (size_t i = 0; i < json_array_size(notices); i++) {
		json_t *notice = json_array_get(notices, i);

		if (receiver->kind == RECEIVER_ALERTMANAGER ||
		    !json_is_true(json_object_get(notice, "quiet")))
			outbox_add(&receiver->outbox, notice);
	}
}

static int write_bodies(struct receiver *receiver, int64_t expires, struct error *err)
{
	struct buf body = {0};
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < receiver->outbox.in_flight; i++) {
		const json_t *notice = json_array_get(receiver->outbox.notices, i);

		buf_reset(&body);
		if (receiver->kind == RECEIVER_ALERTMANAGER)
			alarm_for_alertmanager(&body, notice, expires);
		else
			alarm_for_webhook(&body, notice);
		if (body.failed || strlist_add(&receiver->delivery.bodies, body.data) < 0)
			rc = error_no_memory(err);
	}
	buf_free(&body);
	return rc;
}

bool receiver_begin(struct receiver *receiver, int64_t expires)
{
	struct delivery *delivery = &receiver->delivery;

	if (!outbox_waiting(&receiver->outbox))
		return false;
	*delivery = (struct delivery){0};
	receiver->outbox.in_flight = MIN(json_array_size(receiver->outbox.notices), DELIVERY_LIMIT);
	/* Without memory nothing is sent, and the delivery ends as a failure. */
	if (write_bodies(receiver, expires, &delivery->failure) < 0)
		strlist_free(&delivery->bodies);
	return true;
}

/* The receiver rejects this notice itself, so a retry would only hold up those behind it. */
static bool is_refusal(int status)
{
	return status == 400 || status == 413 || status == 422;
}

void receiver_send(struct receiver *receiver, const atomic_bool *cancel)
{
	struct delivery *delivery = &receiver->delivery;
	struct http_call call = {.url = receiver->url.data, .cancel = cancel};
	struct http_response response;
	struct error err;

	for (; delivery->settled < delivery->bodies.count; delivery->settled++) {
		call.body = delivery->bodies.items[delivery->settled];
		if (endpoint_send(&receiver->endpoint, call, &response, &err) == 0)
			continue;
		if (!is_refusal(response.status)) {
			delivery->failure = err;
			delivery->retry_after = response.retry_after;
			return;
		}
		delivery->refusal = err;
		delivery->refused++;
	}
}

static void log_outcome(const struct receiver *receiver)
{
	const struct delivery *delivery = &receiver->delivery;
	const char *kind = receiver_kinds[receiver->kind], *name = receiver->endpoint.name;

	if (delivery->refused)
		log_warning("%s %s refused %zu of the alarms, which are dropped: %s", kind, name,
			    delivery->refused, delivery->refusal.text);
	if (delivery->failure.text[0] && !receiver->last_error.text[0])
		log_warning("cannot send alarms to %s %s: %s; they will be sent later", kind, name,
			    delivery->failure.text);
	if (!delivery->failure.text[0] && receiver->last_error.text[0])
		log_info("%s %s answers again", kind, name);
}

bool receiver_finish(struct receiver *receiver)
{
	struct delivery *delivery = &receiver->delivery;

	log_outcome(receiver);
	receiver->last_error = delivery->failure;
	receiver->failures += delivery->failure.text[0] != '\0';
	receiver->sent += delivery->settled - delivery->refused;
	receiver->outbox.dropped += delivery->refused;
	outbox_settle(&receiver->outbox, delivery->settled, delivery->retry_after, clock_mono());
	strlist_free(&delivery->bodies);
	return delivery->settled > 0;
}
