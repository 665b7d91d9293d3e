#include "alarm/endpoint.h"

#include <errno.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"

enum { TOKEN_LIMIT = 16 << 10 };

static int set_name(struct endpoint *endpoint, struct error *err)
{
	struct buf shown = {0};
	char *path;

	http_url_public(&shown, endpoint->url);
	if (shown.failed) {
		buf_free(&shown);
		return error_no_memory(err);
	}
	if ((path = strchr(strstr(shown.data, "//") + 2, '/')))
		*path = '\0';
	TEXT_SET(endpoint->name, shown.data);
	buf_free(&shown);
	return 0;
}

int endpoint_open(struct endpoint *endpoint, const struct yaml *map, const char *url_key,
		  struct error *err)
{
	const struct yaml *url = yaml_get(map, url_key);

	if (yaml_string(url, &endpoint->url, err) < 0 ||
	    yaml_string(yaml_get(map, "token_file"), &endpoint->token_file, err) < 0 ||
	    yaml_string(yaml_get(map, "ca"), &endpoint->ca, err) < 0 ||
	    yaml_string(yaml_get(map, "cert"), &endpoint->cert, err) < 0 ||
	    yaml_string(yaml_get(map, "key"), &endpoint->key, err) < 0)
		return -1;
	if (!endpoint->url)
		return yaml_error(map, err, "expected %s: URL", url_key);
	if (endpoint->key && !endpoint->cert)
		return yaml_error(map, err, "expected a cert beside the key");
	/* The message omits the URL: any user can read it in the status, and it may be secret. */
	if (http_check_url(endpoint->url, err) < 0)
		return errno == EINVAL
			       ? yaml_error(
					 url, err,
					 "expected a URL such as http://HOST:PORT or https://HOST/PATH, without spaces")
			       : -1;
	return set_name(endpoint, err) == 0 && (endpoint->client = http_client_create(err)) ? 0
											    : -1;
}

void endpoint_close(struct endpoint *endpoint)
{
	http_client_destroy(endpoint->client);
	endpoint->client = NULL;
}

void endpoint_url(const struct endpoint *endpoint, const char *path, const char *unless,
		  struct buf *out)
{
	const char *url = endpoint->url, *query = url + strcspn(url, "?#"), *end = query;

	while (end[-1] == '/')
		end--;
	buf_add(out, url, (size_t)(end - url));
	if (!strstr(buf_text(out), unless))
		buf_puts(out, path);
	buf_puts(out, query);
}

static int fetch(struct endpoint *endpoint, const struct http_call *call,
		 struct http_response *response, struct error *err)
{
	struct error whole;
	const char *cause;
	int rc;

	if (http_fetch(endpoint->client, call, response, &whole) < 0) {
		cause = strstr(whole.text, ": ");
		return error_set(err, "%s", cause ? cause + 2 : "no reply");
	}
	rc = http_expect_ok(response, err);
	buf_free(&response->body);
	return rc;
}

int endpoint_send(struct endpoint *endpoint, struct http_call call, struct http_response *response,
		  struct error *err)
{
	struct buf token = {0};
	int rc = 0;

	*response = (struct http_response){0};
	/* Read each time, so that a token can be replaced without a restart. */
	if (endpoint->token_file)
		rc = file_read(endpoint->token_file, TOKEN_LIMIT, &token, err);
	call.token = token.data ? text_trim(token.data) : NULL;
	call.ca.file = endpoint->ca;
	call.cert.file = endpoint->cert;
	call.key.file = endpoint->key;
	if (rc == 0)
		rc = fetch(endpoint, &call, response, err);
	buf_free(&token);
	return rc;
}
