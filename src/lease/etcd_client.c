#include "lease/etcd_client.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/text.h"
#include "http/client.h"

#define REQUEST_TIMEOUT (3 * SECOND)
#define PASSWORD_LIMIT 4096
#define GRPC_OUT_OF_RANGE 11 /* the revision was compacted, or this member lags */

struct etcd_client {
	struct store *store;
	struct http_client *http;
	size_t member;
	bool tried_login;
	struct buf authorization; /* the header with the login's token; empty before a login */
};

/* The texts are those of etcd's api/v3rpc/rpctypes/error.go and its access controller. */
static const char *advice_for(const char *complaint, int status)
{
	if (strstr(complaint, "user name is empty"))
		return "; etcd has auth enabled, so set store.user and store.password_file";
	if (strstr(complaint, "CommonName"))
		return "; with auth enabled the gateway takes no certificate's user, so set "
		       "store.user and store.password_file, and use a certificate without a CN";
	if (strstr(complaint, "authentication failed"))
		return "; check store.user and store.password_file";
	if (strstr(complaint, "permission denied"))
		return "; give the user's role readwrite on the store's prefix";
	if (status == 404)
		return "; expected the JSON gateway of etcd 3.4 or later, which a config file "
		       "turns on with enable-grpc-gateway: true";
	return "";
}

/* Most errors come as JSON, but those of the gateway itself come as plain text. */
static void describe_error(const struct http_response *response, const json_t *reply,
			   struct error *err)
{
	const char *words = json_get_text(reply, "error");
	char complaint[300];

	if (!*words)
		words = json_get_text(reply, "message");
	TEXT_SET(complaint, *words ? words : buf_text(&response->body));
	text_trim(complaint);
	text_clean(complaint);
	if (response->status == 200)
		error_set(err, "expected the JSON gateway of etcd 3.4 or later, and got '%.80s'",
			  complaint);
	else
		error_set(err, "etcd refused with status %d: %s%s", response->status, complaint,
			  advice_for(complaint, response->status));
}

static json_t *read_reply(struct store *store, const struct http_response *response,
			  struct error *err)
{
	json_t *reply = json_parse(response->body.data, response->body.len, NULL);

	if (response->status == 200 && json_object_get(reply, "header"))
		return reply;
	if (response->status >= 500 || response->status == 408 ||
	    json_get_int(reply, "code", 0) == GRPC_OUT_OF_RANGE)
		store->failure = FAILURE_UNREACHABLE;
	describe_error(response, reply, err);
	json_decref(reply);
	return NULL;
}

static json_t *post(struct etcd_client *client, const char *method, const struct buf *body,
		    struct error *err)
{
	struct store *store = client->store;
	const struct store_config *config = store->config;
	const char *member = config->etcd[client->member];
	struct http_response response;
	json_t *reply = NULL;
	char url[2048];
	struct http_call request = {
		.url = url,
		.body = body->data,
		.headers = client->authorization.len ? TEXTS(client->authorization.data) : NULL,
		.ca.file = config->ca,
		.cert.file = config->cert,
		.key.file = config->key,
		.direct = true,
		.timeout = MIN(REQUEST_TIMEOUT, config->timeout),
		.reply_limit = (size_t)256 << 20,
		.cancel = store->cancel,
	};

	store->failure = FAILURE_FINAL;
	if (body->failed || client->authorization.failed) {
		error_no_memory(err);
		return NULL;
	}
	TEXT_FORMAT(url, "%s%sv3/%s", member, text_ends(member, "/") ? "" : "/", method);
	if (http_fetch(client->http, &request, &response, err) == 0) {
		reply = read_reply(store, &response, err);
		buf_free(&response.body);
	} else if (errno != ECANCELED && errno != EINVAL && errno != EFBIG) {
		store->failure = FAILURE_UNREACHABLE;
	}
	if (!reply && store->failure == FAILURE_UNREACHABLE) {
		client->member = config->etcd[client->member + 1] ? client->member + 1 : 0;
		error_prefix(err, "no member of etcd answers; the last");
	}
	return reply;
}

/* The file is read at each login, so that a running service follows a change of password. */
static int write_credentials(const struct store_config *config, struct buf *out, struct error *err)
{
	struct buf password = {0};
	int rc = file_read(config->password_file, PASSWORD_LIMIT, &password, err);

	if (rc == 0) {
		size_t mark = text_starts(buf_text(&password), "\ufeff") ? strlen("\ufeff") : 0;

		if (password.len)
			password.data[strcspn(password.data, "\r\n")] = '\0';
		buf_puts(out, "{\"name\":");
		buf_json_string(out, config->user);
		buf_puts(out, ",\"password\":");
		buf_json_string(out, buf_text(&password) + mark);
		buf_putc(out, '}');
	}
	buf_free(&password);
	return rc;
}

static int log_in(struct etcd_client *client, struct error *err)
{
	struct buf request = {0};
	json_t *reply = NULL;
	struct error why;
	int rc = 0;

	buf_reset(&client->authorization);
	if (write_credentials(client->store->config, &request, &why) == 0)
		reply = post(client, "auth/authenticate", &request, &why);
	/* Not an error, so that the user can be configured before `auth enable` is run. */
	if (reply)
		buf_printf(&client->authorization, "Authorization: %s",
			   json_get_text(reply, "token"));
	else if (!strstr(why.text, "authentication is not enabled"))
		rc = error_set(err, "%s", why.text);
	json_decref(reply);
	buf_free(&request);
	return rc;
}

/* A token expires when it is idle, when its member restarts, and when users or roles change. */
static bool wants_login(const struct error *why)
{
	return strstr(why->text, "invalid auth token") || strstr(why->text, "user name is empty") ||
	       strstr(why->text, "revision of auth store is old");
}

json_t *etcd_call(struct etcd_client *client, const char *method, const struct buf *request,
		  struct error *err)
{
	bool has_user = client->store->config->user;
	struct error why;
	json_t *reply;

	if (has_user && !client->tried_login && log_in(client, err) < 0)
		return NULL;
	client->tried_login = true;
	if ((reply = post(client, method, request, &why)))
		return reply;
	if (has_user && wants_login(&why))
		return log_in(client, err) < 0 ? NULL : post(client, method, request, err);
	error_set(err, "%s", why.text);
	return NULL;
}

struct etcd_client *etcd_client_create(struct store *store, struct error *err)
{
	struct etcd_client *client = calloc(1, sizeof *client);

	if (!client) {
		error_no_memory(err);
		return NULL;
	}
	client->store = store;
	if ((client->http = http_client_create(err)))
		return client;
	free(client);
	return NULL;
}

void etcd_client_destroy(struct etcd_client *client)
{
	if (!client)
		return;
	http_client_destroy(client->http);
	buf_free(&client->authorization);
	free(client);
}
