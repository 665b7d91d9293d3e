/* Drives transfers to their end: one on a client that keeps its connections, or a batch. */
#include "http/client.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/text.h"
#include "http/transfer.h"

enum { CANCEL_CHECK = 100, KEPT_CONNECTIONS = 8 };

struct http_client {
	CURLM *multi; /* owns the connections */
};

struct run {
	const struct http_batch *batch;
	CURLM *multi;
	struct transfer *slots;
	size_t slot_count;
	size_t started, ended;
};

/* libcurl counts its initialisations, but before 7.84 not safely among threads. */
static CURLM *open_multi(struct error *err)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	CURLM *multi = NULL;

	pthread_mutex_lock(&lock);
	if (curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK)
		multi = curl_multi_init();
	pthread_mutex_unlock(&lock);
	if (multi)
		curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, (long)KEPT_CONNECTIONS);
	else
		error_no_memory(err);
	return multi;
}

static void close_multi(CURLM *multi)
{
	int saved = errno;

	if (multi)
		curl_multi_cleanup(multi);
	errno = saved;
}

struct http_client *http_client_create(struct error *err)
{
	struct http_client *client = calloc(1, sizeof *client);

	if (!client)
		error_no_memory(err);
	return client;
}

void http_client_destroy(struct http_client *client)
{
	if (client)
		close_multi(client->multi);
	free(client);
}

/*
 * Waits until a transfer ends. Returns NULL if all must be given up, with the reason in `result`.
 */
static struct transfer *next_ended(CURLM *multi, const atomic_bool *cancel, CURLcode *result)
{
	/*
	 * curl_multi_wait returns at once if it has no descriptor, as during a name lookup, so give
	 * it a dummy.
	 */
	struct curl_waitfd none = {.fd = CURL_SOCKET_BAD};
	int left;

	for (bool waited = false; !cancel || !atomic_load(cancel); waited = true) {
		const CURLMsg *message = curl_multi_info_read(multi, &left);
		char *transfer = NULL;

		if (message) {
			*result = message->data.result;
			curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
			return (struct transfer *)transfer;
		}
		if ((waited && curl_multi_wait(multi, &none, 1, CANCEL_CHECK, NULL) != CURLM_OK) ||
		    curl_multi_perform(multi, &left) != CURLM_OK) {
			*result = CURLE_OUT_OF_MEMORY;
			return NULL;
		}
	}
	*result = CURLE_ABORTED_BY_CALLBACK;
	return NULL;
}

static int fetch(struct http_client *client, const struct http_call *call,
		 struct http_response *response, struct error *err)
{
	struct transfer transfer;
	CURLcode result;

	if ((!client->multi && !(client->multi = open_multi(err))) ||
	    transfer_start(&transfer, client->multi, call, err) < 0)
		return -1;
	next_ended(client->multi, call->cancel, &result);
	if (transfer_finish(&transfer, result, err) < 0)
		return -1;
	*response = transfer.response;
	return 0;
}

static void name_url(const char *url, struct error *err)
{
	struct buf shown = {0};
	int saved = errno;

	http_url_public(&shown, url);
	error_prefix(err, "%s", buf_text(&shown));
	buf_free(&shown);
	errno = saved;
}

int http_fetch(struct http_client *client, const struct http_call *call,
	       struct http_response *response, struct error *err)
{
	struct http_client single = {0};
	int rc;

	*response = (struct http_response){0};
	if ((rc = fetch(client ? client : &single, call, response, err)) < 0)
		name_url(call->url, err);
	close_multi(single.multi);
	return rc;
}

int http_expect_ok(const struct http_response *response, struct error *err)
{
	char start[200], *words;

	if (response->status / 100 == 2)
		return 0;
	TEXT_SET(start, buf_text(&response->body));
	words = text_trim(start);
	text_clean(words);
	return error_set(err, "HTTP status %d%s%s", response->status, words[0] ? ": " : "", words);
}

static void report(struct run *run, size_t index, struct http_response *response, const char *why)
{
	run->ended++;
	run->batch->done(run->batch->arg, index, response, why);
	if (response)
		buf_free(&response->body);
}

static void finish(struct run *run, struct transfer *slot, CURLcode result)
{
	struct error err;

	if (transfer_finish(slot, result, &err) == 0)
		report(run, slot->index, &slot->response, "");
	else
		report(run, slot->index, NULL, err.text);
}

/* Starts the next call that can be started in the free slot. */
static void fill(struct run *run, struct transfer *slot)
{
	while (!slot->easy && run->started < run->batch->count) {
		size_t index = run->started++;
		struct http_call call = {.url = ""};
		struct error err;

		run->batch->prepare(run->batch->arg, index, &call);
		if (transfer_start(slot, run->multi, &call, &err) == 0)
			slot->index = index;
		else
			report(run, index, NULL, err.text);
	}
}

static void give_up(struct run *run, CURLcode why)
{
	for (size_t i = 0; i < run->slot_count; i++)
		if (run->slots[i].easy)
			finish(run, &run->slots[i], why);
	while (run->started < run->batch->count) {
		errno = why == CURLE_ABORTED_BY_CALLBACK ? ECANCELED : ENOMEM;
		report(run, run->started++, NULL,
		       errno == ECANCELED ? "cancelled" : "out of memory");
	}
}

static void drive(struct run *run)
{
	for (size_t i = 0; i < run->slot_count; i++)
		fill(run, &run->slots[i]);
	while (run->ended < run->batch->count) {
		CURLcode result;
		struct transfer *slot = next_ended(run->multi, run->batch->cancel, &result);

		if (!slot) {
			give_up(run, result);
			return;
		}
		finish(run, slot, result);
		fill(run, slot);
	}
}

/* While it looks up a name, a call holds up to four descriptors. */
size_t http_most_at_once(size_t concurrency)
{
	size_t slots = concurrency ? concurrency : 64;
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) == 0 && slots > files.rlim_cur / 5)
		slots = files.rlim_cur / 5;
	return slots ? slots : 1;
}

int http_fetch_all(const struct http_batch *batch, struct error *err)
{
	struct run run = {.batch = batch, .slot_count = http_most_at_once(batch->concurrency)};
	int rc;

	if (run.slot_count > batch->count)
		run.slot_count = batch->count ? batch->count : 1;
	if (!(run.slots = calloc(run.slot_count, sizeof *run.slots)))
		return error_no_memory(err);
	rc = (run.multi = open_multi(err)) ? 0 : -1;
	if (rc == 0)
		drive(&run);
	close_multi(run.multi);
	free(run.slots);
	return rc;
}
