#include "kube/api.h"

#include <stdlib.h>
#include <string.h>

#include "http/client.h"
#include "kube/access.h"

#define REPLY_LIMIT ((size_t)32 << 20)
#define PAGE_SIZE 500
#define ACCEPT_WHOLE "Accept: application/json"
#define ACCEPT_METADATA \
	ACCEPT_WHOLE ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"

struct kube {
	struct http_client *http;
	struct buf kubeconfig; /* empty inside a pod */
};

struct kube *kube_create(const char *kubeconfig, struct error *err)
{
	struct kube_access access = {0};
	struct kube *kube;
	int result = kube_access_load(&access, kubeconfig, err);

	kube_access_free(&access);
	if (result < 0)
		return NULL;
	kube = calloc(1, sizeof(*kube));
	if (kube && kubeconfig)
		buf_puts(&kube->kubeconfig, kubeconfig);
	if (!kube || kube->kubeconfig.failed || !(kube->http = http_client_create(err))) {
		kube_destroy(kube);
		error_no_memory(err);
		return NULL;
	}
	return kube;
}

void kube_destroy(struct kube *kube)
{
	if (!kube)
		return;
	http_client_destroy(kube->http);
	buf_free(&kube->kubeconfig);
	free(kube);
}

static struct http_pem as_pem(const struct kube_secret *secret)
{
	return (struct http_pem){.file = secret->file.data, .text = secret->text.data};
}

static int send_call(struct kube *kube, const struct kube_access *access,
		     const struct kube_call *call, struct http_response *response,
		     struct error *err)
{
	const char *headers[] = {call->metadata_only ? ACCEPT_METADATA : ACCEPT_WHOLE, NULL};
	struct buf url = {0}, body = {0};
	struct http_call http = {
		.method = call->method,
		.content_type = call->content_type,
		.headers = headers,
		.token = access->token.text.len ? access->token.text.data : NULL,
		.ca = as_pem(&access->ca),
		.cert = as_pem(&access->cert),
		.key = as_pem(&access->key),
		.insecure = access->insecure,
		.direct = !kube->kubeconfig.len,
		.timeout = call->timeout,
		.reply_limit = call->reply_limit ? call->reply_limit : REPLY_LIMIT,
		.cancel = call->cancel,
	};
	int result;

	buf_printf(&url, "%s%s", buf_text(&access->server), call->path);
	if (call->body)
		buf_json(&body, call->body);
	http.url = url.data;
	http.body = body.data;
	result = url.failed || body.failed ? error_no_memory(err)
					   : http_fetch(kube->http, &http, response, err);
	buf_free(&url);
	buf_free(&body);
	return result;
}

static json_t *read_reply(const struct http_response *response, struct error *err)
{
	json_t *reply = json_parse(buf_text(&response->body), response->body.len, err);

	if (response->status / 100 == 2) {
		if (!reply)
			error_prefix(err, "the API server's reply");
		return reply;
	}
	if (*json_get_text(reply, "message"))
		error_set(err, "the API server answered %d: %s", response->status,
			  json_get_text(reply, "message"));
	else if (http_expect_ok(response, err) < 0)
		error_prefix(err, "the API server");
	json_decref(reply);
	return NULL;
}

json_t *kube_ask(struct kube *kube, struct kube_call *call, struct error *err)
{
	struct kube_access access = {0};
	struct http_response response = {0};
	json_t *reply = NULL;

	call->status = 0;
	call->retry_after = 0;
	if (kube_access_load(&access, kube->kubeconfig.data, err) == 0 &&
	    send_call(kube, &access, call, &response, err) == 0) {
		call->status = response.status;
		call->retry_after = response.retry_after;
		reply = read_reply(&response, err);
		buf_free(&response.body);
	}
	kube_access_free(&access);
	return reply;
}

static json_t *ask_page(struct kube *kube, struct kube_call *call, const char *from,
			struct error *err)
{
	const char *whole = call->path;
	struct buf path = {0};
	json_t *page = NULL;

	buf_printf(&path, "%s%climit=%d", whole, strchr(whole, '?') ? '&' : '?', PAGE_SIZE);
	if (*from) {
		buf_puts(&path, "&continue=");
		http_escape(&path, from);
	}
	call->path = path.data;
	if (path.failed)
		error_no_memory(err);
	else
		page = kube_ask(kube, call, err);
	call->path = whole;
	buf_free(&path);
	return page;
}

static int visit_page(const json_t *page, kube_item_fn *fn, void *arg, struct error *err)
{
	const json_t *items = json_object_get(page, "items");
	int result = 0;

	/* An empty list may have null for its items. */
	if (!json_is_array(items) && !json_is_null(items))
		return error_set(err, "the API server's reply is not a list");
	for (size_t i = 0; result == 0 && i < json_array_size(items); i++)
		result = fn(json_array_get(items, i), arg, err);
	return result;
}

int kube_list(struct kube *kube, struct kube_call *call, kube_item_fn *fn, void *arg,
	      struct error *err)
{
	json_t *page = NULL;
	const char *from = "";
	int result;

	do {
		json_t *next = ask_page(kube, call, from, err);

		json_decref(page);
		page = next;
		result = page ? visit_page(page, fn, arg, err) : -1;
		from = json_get_text(json_object_get(page, "metadata"), "continue");
	} while (result == 0 && *from);
	json_decref(page);
	return result < 0 ? -1 : 0;
}
