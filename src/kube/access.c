#include "kube/access.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/base64.h"
#include "base/file.h"
#include "base/text.h"
#include "http/client.h"

#define SERVICE_ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount"
#define TOKEN_LIMIT ((size_t)64 << 10)

/* A kubeconfig's paths are relative to its own folder. */
static int parse_path(const struct yaml *node, struct buf *out, struct error *err)
{
	const char *path = "", *slash;

	if (yaml_string(node, &path, err) < 0)
		return -1;
	if (!*path)
		return 0;
	slash = strrchr(node->file, '/');
	if (path[0] != '/' && slash)
		buf_add(out, node->file, (size_t)(slash - node->file) + 1);
	buf_puts(out, path);
	return 0;
}

/* KEY names a file, and KEY-data holds the content itself. KEY-data takes precedence. */
static int parse_pem(const struct yaml *map, const char *key, struct kube_secret *pem,
		     struct error *err)
{
	const char *data = "";
	char data_key[48];

	TEXT_FORMAT(data_key, "%s-data", key);
	if (yaml_string(yaml_get(map, data_key), &data, err) < 0)
		return -1;
	if (!*data)
		return parse_path(yaml_get(map, key), &pem->file, err);
	if (base64_decode(&pem->text, data) < 0)
		return yaml_error(yaml_get(map, data_key), err, "expected base64");
	return 0;
}

/* The `kind` ("cluster") that `name` selects from the list `kinds` ("clusters"). */
static const struct yaml *find_named(const struct yaml *config, const char *kinds, const char *kind,
				     const struct yaml *name, struct error *err)
{
	const struct yaml *list = yaml_get(config, kinds);
	const char *wanted = "";

	if (yaml_string(name, &wanted, err) < 0)
		return NULL;
	if (!*wanted) {
		yaml_error(config, err, "no %s is selected; see kubectl config use-context", kind);
		return NULL;
	}
	for (size_t i = 0; i < yaml_count(list); i++) {
		const struct yaml *item = yaml_item(list, i), *found = yaml_get(item, kind);
		const char *own = "";

		if (found && yaml_string(yaml_get(item, "name"), &own, NULL) == 0 &&
		    text_equal(own, wanted))
			return yaml_map(found, NULL, err) < 0 ? NULL : found;
	}
	yaml_error(name, err, "there is no %s named '%s' in %s", kind, wanted, kinds);
	return NULL;
}

static int parse_cluster(struct kube_access *access, const struct yaml *cluster, struct error *err)
{
	const char *server = "";
	size_t len;

	if (yaml_string(yaml_get(cluster, "server"), &server, err) < 0 ||
	    yaml_bool(yaml_get(cluster, "insecure-skip-tls-verify"), &access->insecure, err) < 0)
		return -1;
	if (http_check_url(server, err) < 0) {
		error_prefix(err, "server");
		return yaml_blame(cluster, err);
	}
	for (len = strlen(server); server[len - 1] == '/';)
		len--;
	buf_add(&access->server, server, len);
	return parse_pem(cluster, "certificate-authority", &access->ca, err);
}

static int parse_user(struct kube_access *access, const struct yaml *user, struct error *err)
{
	static const char *const unsupported[] = {"exec", "auth-provider", "username", "as"};
	const char *token = "";

	for (size_t i = 0; i < COUNT(unsupported); i++)
		if (yaml_get(user, unsupported[i]))
			return yaml_error(
				yaml_get(user, unsupported[i]), err,
				"not supported; use token, tokenFile or client-certificate");
	if (yaml_string(yaml_get(user, "token"), &token, err) < 0 ||
	    parse_path(yaml_get(user, "tokenFile"), &access->token.file, err) < 0 ||
	    parse_pem(user, "client-certificate", &access->cert, err) < 0)
		return -1;
	buf_puts(&access->token.text, token);
	return parse_pem(user, "client-key", &access->key, err);
}

int kube_access_parse(struct kube_access *access, const struct yaml *config, struct error *err)
{
	const struct yaml *context, *cluster, *user;

	context =
		find_named(config, "contexts", "context", yaml_get(config, "current-context"), err);
	if (!context)
		return -1;
	cluster = find_named(config, "clusters", "cluster", yaml_get(context, "cluster"), err);
	if (!cluster || parse_cluster(access, cluster, err) < 0)
		return -1;
	if (!yaml_get(context, "user"))
		return 0;
	user = find_named(config, "users", "user", yaml_get(context, "user"), err);
	return user ? parse_user(access, user, err) : -1;
}

static int load_kubeconfig(struct kube_access *access, const char *path, struct error *err)
{
	struct yaml *config = yaml_load_config(path, err);
	int result = config ? kube_access_parse(access, config, err) : -1;

	yaml_destroy(config);
	return result;
}

static int load_in_cluster(struct kube_access *access, struct error *err)
{
	const char *host = getenv("KUBERNETES_SERVICE_HOST");
	const char *port = getenv("KUBERNETES_SERVICE_PORT");

	if (!host || !*host || !port || !*port)
		return error_set(err, "not in a pod (KUBERNETES_SERVICE_HOST or _PORT is not set); "
				      "name a kubeconfig");
	buf_printf(&access->server, strchr(host, ':') ? "https://[%s]:%s" : "https://%s:%s", host,
		   port);
	buf_puts(&access->ca.file, SERVICE_ACCOUNT "/ca.crt");
	buf_puts(&access->token.file, SERVICE_ACCOUNT "/token");
	return 0;
}

static int read_token(struct kube_secret *token, struct error *err)
{
	struct buf raw = {0};
	int result = file_read(token->file.data, TOKEN_LIMIT, &raw, err);

	buf_reset(&token->text);
	if (result == 0 && raw.data)
		buf_puts(&token->text, text_trim(raw.data));
	buf_free(&raw);
	return result == 0 && token->text.failed ? error_no_memory(err) : result;
}

static bool secret_failed(const struct kube_secret *secret)
{
	return secret->file.failed || secret->text.failed;
}

int kube_access_load(struct kube_access *access, const char *kubeconfig, struct error *err)
{
	if ((kubeconfig ? load_kubeconfig(access, kubeconfig, err) : load_in_cluster(access, err)) <
	    0)
		return -1;
	if (access->server.failed || secret_failed(&access->ca) || secret_failed(&access->cert) ||
	    secret_failed(&access->key) || secret_failed(&access->token))
		return error_no_memory(err);
	return access->token.file.len ? read_token(&access->token, err) : 0;
}

void kube_access_free(struct kube_access *access)
{
	struct kube_secret *secrets[] = {&access->ca, &access->cert, &access->key, &access->token};

	for (size_t i = 0; i < COUNT(secrets); i++) {
		buf_free(&secrets[i]->file);
		buf_free(&secrets[i]->text);
	}
	buf_free(&access->server);
}
