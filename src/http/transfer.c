#include "http/transfer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

/* libcurl copies what it is given, so any option may fail for lack of memory. */
#define SET(option, value) (curl_easy_setopt(transfer->easy, CURLOPT_##option, value) == CURLE_OK)

static size_t on_body(char *data, size_t size, size_t len, void *arg)
{
	struct transfer *transfer = arg;
	struct buf *body = &transfer->response.body;

	if (len > transfer->reply_limit - body->len) {
		transfer->too_large = true;
		return 0;
	}
	buf_add(body, data, len);
	return body->failed ? 0 : len;
}

/* The value is a number of seconds, or a date. libcurl reads it itself only from 7.66 on. */
static int64_t parse_retry_after(const char *value, int64_t now)
{
	char *end;
	int64_t seconds = strtoll(value, &end, 10);

	if (end == value || *text_trim(end))
		seconds = curl_getdate(value, NULL) - now / SECOND;
	return MAX(0, MIN(seconds, DAY / SECOND)) * SECOND;
}

static size_t on_header(char *data, size_t size, size_t len, void *arg)
{
	struct http_response *response = &((struct transfer *)arg)->response;
	static const char name[] = "Retry-After:";
	char line[80];

	if (!response->received.mono)
		response->received = clock_now();
	if (TEXT_FORMAT(line, "%.*s", (int)len, data) && !strncasecmp(line, name, strlen(name)))
		response->retry_after =
			parse_retry_after(line + strlen(name), response->received.wall);
	return len;
}

static bool set_basics(struct transfer *transfer, const struct http_call *call)
{
	bool direct = call->direct || url_is_loopback(call->url);

	return SET(URL, call->url) && SET(NOSIGNAL, 1L) && SET(PRIVATE, (void *)transfer) &&
#if LIBCURL_VERSION_NUM >= 0x075700
	       /*
		* Without this, a name server that does not answer would hold the call past its
		* deadline.
		*/
	       SET(QUICK_EXIT, 1L) &&
#endif
	       /* No DNS cache: libcurl walks it after each call, which is quadratic in a batch. */
	       SET(DNS_CACHE_TIMEOUT, 0L) && SET(USERAGENT, "ripstop/" RIPSTOP_VERSION) &&
	       SET(ERRORBUFFER, transfer->problem) &&
	       SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) && SET(TCP_KEEPALIVE, 1L) &&
	       SET(TIMEOUT_MS, (long)transfer->timeout) && (!direct || SET(PROXY, "")) &&
	       SET(WRITEFUNCTION, on_body) && SET(WRITEDATA, (void *)transfer) &&
	       SET(HEADERFUNCTION, on_header) && SET(HEADERDATA, (void *)transfer);
}

static bool set_body(struct transfer *transfer, const struct http_call *call)
{
	if (call->body) {
		size_t len = call->body_len ? call->body_len : strlen(call->body);

		if (!SET(POSTFIELDSIZE_LARGE, (curl_off_t)len) || !SET(COPYPOSTFIELDS, call->body))
			return false;
	}
	if (call->method && text_equal(call->method, "HEAD"))
		return SET(NOBODY, 1L);
	return !call->method || SET(CUSTOMREQUEST, call->method);
}

static bool set_pem_text(struct transfer *transfer, enum pem_kind kind, const char *text)
{
#if LIBCURL_VERSION_NUM >= 0x074d00
	static const CURLoption options[] = {CURLOPT_CAINFO_BLOB, CURLOPT_SSLCERT_BLOB,
					     CURLOPT_SSLKEY_BLOB};
	struct curl_blob blob = {(void *)text, strlen(text), CURL_BLOB_COPY};

	return (kind != PEM_CA || SET(CAINFO, (char *)NULL)) &&
	       curl_easy_setopt(transfer->easy, options[kind], &blob) == CURLE_OK;
#else
	static const CURLoption options[] = {CURLOPT_CAINFO, CURLOPT_SSLCERT, CURLOPT_SSLKEY};
	int file = transfer->pem_files[kind] = memfd_create("pem", MFD_CLOEXEC);
	char path[32];

	TEXT_FORMAT(path, "/proc/self/fd/%d", file);
	return file_write_all(file, text, strlen(text)) == 0 &&
	       curl_easy_setopt(transfer->easy, options[kind], path) == CURLE_OK;
#endif
}

static bool set_tls(struct transfer *transfer, const struct http_call *call)
{
	return SET(SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2) && SET(KEYPASSWD, "") &&
	       (!(call->ca.file || call->ca.text) || SET(CAPATH, (char *)NULL)) &&
	       (!call->ca.file || SET(CAINFO, call->ca.file)) &&
	       (!call->ca.text || set_pem_text(transfer, PEM_CA, call->ca.text)) &&
	       (!call->cert.file || SET(SSLCERT, call->cert.file)) &&
	       (!call->cert.text || set_pem_text(transfer, PEM_CERT, call->cert.text)) &&
	       (!call->key.file || SET(SSLKEY, call->key.file)) &&
	       (!call->key.text || set_pem_text(transfer, PEM_KEY, call->key.text)) &&
	       (!call->insecure || (SET(SSL_VERIFYPEER, 0L) && SET(SSL_VERIFYHOST, 0L)));
}

static int add_header(struct transfer *transfer, const char *start, const char *rest,
		      struct error *err)
{
	struct curl_slist *longer;
	struct buf line = {0};

	errno = EINVAL;
	if (strpbrk(rest, "\r\n"))
		return error_set(err, "a header or token has a line break in it");
	buf_printf(&line, "%s%s", start, rest);
	longer = line.failed ? NULL : curl_slist_append(transfer->headers, line.data);
	buf_free(&line);
	if (!longer)
		return error_no_memory(err);
	transfer->headers = longer;
	return 0;
}

static int add_headers(struct transfer *transfer, const struct http_call *call, struct error *err)
{
	const char *type = call->content_type ? call->content_type : "application/json";

	for (const char *const *header = call->headers; header && *header; header++)
		if (add_header(transfer, "", *header, err) < 0)
			return -1;
	if (call->token && call->token[0] &&
	    add_header(transfer, "Authorization: Bearer ", call->token, err) < 0)
		return -1;
	if (call->body && add_header(transfer, "Content-Type: ", type, err) < 0)
		return -1;
	/* Waiting for "100 Continue" would cost a round trip, or a second. */
	return add_header(transfer, "Expect:", "", err);
}

static int set_up(struct transfer *transfer, const struct http_call *call, struct error *err)
{
	/* This is also what keeps libcurl's other protocols out, as no redirect is followed. */
	if (http_check_url(call->url, err) < 0 || add_headers(transfer, call, err) < 0)
		return -1;
	if (!(transfer->easy = curl_easy_init()) || !set_basics(transfer, call) ||
	    !set_body(transfer, call) || !set_tls(transfer, call) ||
	    !SET(HTTPHEADER, transfer->headers) ||
	    curl_multi_add_handle(transfer->multi, transfer->easy) != CURLM_OK)
		return error_no_memory(err);
	return 0;
}

static void release(struct transfer *transfer)
{
	int saved = errno;

	if (transfer->easy)
		curl_multi_remove_handle(transfer->multi, transfer->easy);
	curl_easy_cleanup(transfer->easy);
	curl_slist_free_all(transfer->headers);
	for (int kind = 0; kind < PEM_KINDS; kind++)
		file_close(transfer->pem_files[kind]);
	transfer->easy = NULL;
	errno = saved;
}

int transfer_start(struct transfer *transfer, CURLM *multi, const struct http_call *call,
		   struct error *err)
{
	*transfer = (struct transfer){
		.multi = multi,
		.pem_files = {-1, -1, -1},
		.reply_limit = call->reply_limit ? call->reply_limit : (size_t)1 << 20,
		.timeout = call->timeout > 0 ? call->timeout : 10 * SECOND,
		.started = clock_now(),
	};
	if (set_up(transfer, call, err) == 0)
		return 0;
	release(transfer);
	return -1;
}

static int errno_of(const struct transfer *transfer, CURLcode result)
{
	if (transfer->too_large)
		return EFBIG;
	if (transfer->response.body.failed)
		return ENOMEM;
	switch (result) {
	case CURLE_OPERATION_TIMEDOUT:
		return ETIMEDOUT;
	case CURLE_ABORTED_BY_CALLBACK:
		return ECANCELED;
	case CURLE_COULDNT_CONNECT:
		return ECONNREFUSED;
	case CURLE_COULDNT_RESOLVE_HOST:
		return EHOSTUNREACH;
	case CURLE_OUT_OF_MEMORY:
		return ENOMEM;
	default:
		return EIO;
	}
}

static void explain(struct transfer *transfer, CURLcode result, struct error *err)
{
	int code = errno_of(transfer, result);
	long cause = 0;

	curl_easy_getinfo(transfer->easy, CURLINFO_OS_ERRNO, &cause);
	text_clean(transfer->problem);
	if (code == EFBIG)
		error_set(err, "the reply is over the limit of %zu bytes", transfer->reply_limit);
	else if (code == ETIMEDOUT)
		error_set(err, "timed out after %s", units_format_duration(transfer->timeout).text);
	else if (code == ECANCELED || code == ENOMEM)
		error_set(err, "%s", strerror(code));
	else if (code == ECONNREFUSED && cause)
		error_set(err, "cannot connect: %s", strerror((int)cause));
	else if (result == CURLE_UNSUPPORTED_PROTOCOL)
		error_set(err, "the reply is not HTTP");
	else
		error_set(err, "%s",
			  transfer->problem[0] ? transfer->problem : curl_easy_strerror(result));
	errno = code;
}

static void complete(struct transfer *transfer)
{
	struct http_response *response = &transfer->response;
	curl_off_t tcp_micros = 0, tls_micros = 0, setup_micros;
	long status = 0;

	curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
	/* Not PRETRANSFER_TIME, which libcurl takes only after it has sent the request. */
	curl_easy_getinfo(transfer->easy, CURLINFO_CONNECT_TIME_T, &tcp_micros);
	curl_easy_getinfo(transfer->easy, CURLINFO_APPCONNECT_TIME_T, &tls_micros);
	setup_micros = tls_micros > tcp_micros ? tls_micros : tcp_micros;
	response->status = (int)status;
	response->sent.mono = transfer->started.mono + setup_micros / 1000;
	response->sent.wall = transfer->started.wall + setup_micros / 1000;
}

int transfer_finish(struct transfer *transfer, CURLcode result, struct error *err)
{
	if (result == CURLE_OK) {
		complete(transfer);
	} else {
		explain(transfer, result, err);
		buf_free(&transfer->response.body);
	}
	release(transfer);
	return result == CURLE_OK ? 0 : -1;
}
