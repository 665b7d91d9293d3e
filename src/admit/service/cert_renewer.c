#include "admit/service/cert_renewer.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "admit/service/certificate.h"
#include "base/base64.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "kube/api.h"

#define WEBHOOKS "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-.:"
#define RENEW_BEFORE (CERTIFICATE_LIFE / 3)

enum { NAME_MAX_LEN = 253, CONFLICT = 409 };

struct cert_renewer {
	struct cert_renewer_options options;
	char secret_path[600], webhook_path[400];
	struct kube *kube;
	pthread_t thread;
	bool started;
	int wake;
	atomic_bool stopping, ready, healthy;

	/* Only the renewer's thread uses these. */
	struct buf trusted; /* the certificate that the API server was last seen to trust */
	struct buf written; /* the one in the file */
	struct kube_call call;
	struct error logged;
};

struct identity {
	struct buf cert, key, bundle;
};

static void identity_free(struct identity *identity)
{
	buf_free(&identity->cert);
	buf_free(&identity->key);
	buf_free(&identity->bundle);
}

static json_t *get(struct cert_renewer *renewer, const char *path, struct error *err)
{
	renewer->call = (struct kube_call){.path = path, .cancel = &renewer->stopping};
	return kube_ask(renewer->kube, &renewer->call, err);
}

/* Sets one member, and takes its value. It fails if the object has changed since it was read. */
static int patch(struct cert_renewer *renewer, const char *path, const json_t *object,
		 const char *key, json_t *value, struct error *err)
{
	const char *version = json_get_text(json_object_get(object, "metadata"), "resourceVersion");
	json_t *body =
		json_pack("{s:{s:s},s:o}", "metadata", "resourceVersion", version, key, value);
	json_t *reply;

	if (!body)
		return error_no_memory(err);
	renewer->call = (struct kube_call){.path = path,
					   .method = "PATCH",
					   .body = body,
					   .content_type = KUBE_STRATEGIC_PATCH,
					   .cancel = &renewer->stopping};
	reply = kube_ask(renewer->kube, &renewer->call, err);
	json_decref(body);
	if (!reply)
		return -1;
	json_decref(reply);
	return 0;
}

static json_t *encoded(const struct buf *data)
{
	struct buf text = {0};
	json_t *string;

	base64_encode(&text, data->data, data->len);
	string = text.failed || data->failed ? NULL : json_string(buf_text(&text));
	buf_free(&text);
	return string;
}

/* The old certificate stays in the bundle, for the replicas that still serve it. */
static int renew(struct cert_renewer *renewer, const json_t *secret, struct identity *identity,
		 struct error *err)
{
	const char *name = renewer->options.name;
	struct identity old = *identity;
	int64_t now = clock_wall();
	int rc;

	*identity = (struct identity){0};
	rc = certificate_make(name, now, &identity->cert, &identity->key, err);
	buf_puts(&identity->bundle, buf_text(&identity->cert));
	buf_puts(&identity->bundle, buf_text(&renewer->written));
	if (!text_equal(buf_text(&old.cert), buf_text(&renewer->written)) &&
	    certificate_is_valid(buf_text(&old.cert), buf_text(&old.key), name, now))
		buf_puts(&identity->bundle, old.cert.data);
	identity_free(&old);
	if (rc < 0 ||
	    patch(renewer, renewer->secret_path, secret, "data",
		  json_pack("{s:o,s:o,s:o}", "tls.crt", encoded(&identity->cert), "tls.key",
			    encoded(&identity->key), "ca.crt", encoded(&identity->bundle)),
		  err) < 0)
		return -1;
	log_info("made a certificate for %s in the Secret %s", name, renewer->options.secret);
	return 0;
}

static int sync_secret(struct cert_renewer *renewer, struct identity *identity, struct error *err)
{
	json_t *secret = get(renewer, renewer->secret_path, err);
	const json_t *data = json_object_get(secret, "data");
	int rc = 0;

	if (!secret)
		return -1;
	base64_decode(&identity->cert, json_get_text(data, "tls.crt"));
	base64_decode(&identity->key, json_get_text(data, "tls.key"));
	base64_decode(&identity->bundle, json_get_text(data, "ca.crt"));
	if (identity->cert.failed || identity->key.failed || identity->bundle.failed)
		rc = error_no_memory(err);
	else if (!strstr(buf_text(&identity->bundle), buf_text(&identity->cert)) ||
		 !certificate_is_valid(buf_text(&identity->cert), buf_text(&identity->key),
				       renewer->options.name, clock_wall() + RENEW_BEFORE))
		rc = renew(renewer, secret, identity, err);
	json_decref(secret);
	return rc;
}

/* A patch for each webhook that has another bundle; NULL without memory. */
static json_t *bundle_changes(const json_t *webhooks, const struct buf *pem)
{
	json_t *bundle = encoded(pem), *changes = bundle ? json_array() : NULL;

	for (size_t i = 0; changes && i < json_array_size(webhooks); i++) {
		const json_t *webhook = json_array_get(webhooks, i);

		if (json_equal(
			    json_object_get(json_object_get(webhook, "clientConfig"), "caBundle"),
			    bundle))
			continue;
		if (json_array_append_new(changes, json_pack("{s:s,s:{s:O}}", "name",
							     json_get_text(webhook, "name"),
							     "clientConfig", "caBundle", bundle)) <
		    0) {
			json_decref(changes);
			changes = NULL;
		}
	}
	json_decref(bundle);
	return changes;
}

static int sync_ca_bundle(struct cert_renewer *renewer, const json_t *configuration,
			  const struct identity *identity, struct error *err)
{
	json_t *changes =
		bundle_changes(json_object_get(configuration, "webhooks"), &identity->bundle);

	if (changes && !json_array_size(changes)) {
		json_decref(changes);
		return 0;
	}
	if (patch(renewer, renewer->webhook_path, configuration, "webhooks", changes, err) < 0)
		return -1;
	log_info("set the caBundle of %s", renewer->options.webhook);
	return 0;
}

/* Stores the text, and returns whether it was already there. */
static bool remember(struct buf *memory, const struct buf *text)
{
	if (text_equal(buf_text(memory), buf_text(text)))
		return true;
	buf_reset(memory);
	buf_puts(memory, buf_text(text));
	return false;
}

/* A new certificate is served one round later, when every API server has the new bundle. */
static int sync_file(struct cert_renewer *renewer, struct identity *identity, struct error *err)
{
	if (!remember(&renewer->trusted, &identity->cert) && renewer->ready)
		return 0;
	if (text_equal(buf_text(&renewer->written), identity->cert.data))
		return 0;
	buf_printf(&identity->key, "\n%s", identity->cert.data);
	if (identity->key.failed)
		return error_no_memory(err);
	if (file_replace(renewer->options.file, identity->key.data, identity->key.len, 0600, err) <
	    0)
		return -1;
	remember(&renewer->written, &identity->cert);
	renewer->ready = true;
	return 0;
}

/* The configuration is read first, so a replica with a stale Secret loses the race to patch it. */
static int sync_all(struct cert_renewer *renewer, struct error *err)
{
	json_t *configuration = get(renewer, renewer->webhook_path, err);
	struct identity identity = {0};
	bool synced = configuration && sync_secret(renewer, &identity, err) == 0 &&
		      sync_ca_bundle(renewer, configuration, &identity, err) == 0 &&
		      sync_file(renewer, &identity, err) == 0;

	identity_free(&identity);
	json_decref(configuration);
	return synced ? 0 : -1;
}

/* Returns how long to wait. A conflict only means that another replica was first. */
static int64_t run_round(struct cert_renewer *renewer)
{
	int64_t wait = renewer->options.interval;
	struct error err;

	if (sync_all(renewer, &err) == 0) {
		renewer->healthy = true;
		renewer->logged.text[0] = '\0';
		return wait;
	}
	if (renewer->call.status != CONFLICT && !renewer->stopping) {
		if (!text_equal(err.text, renewer->logged.text))
			log_warning("cannot keep the certificate, and will try again: %s",
				    err.text);
		renewer->logged = err;
		renewer->healthy = false;
	}
	if (!renewer->ready && wait > SECOND)
		wait = SECOND;
	return MAX(renewer->call.retry_after, wait);
}

static void *run_thread(void *arg)
{
	struct cert_renewer *renewer = arg;

	while (!renewer->stopping)
		poll(&(struct pollfd){renewer->wake, POLLIN}, 1, (int)run_round(renewer));
	return NULL;
}

static bool is_name(const char *text, size_t len)
{
	return len > 0 && len <= NAME_MAX_LEN && strspn(text, NAME_CHARACTERS) == len;
}

static int take_options(struct cert_renewer *renewer, const struct cert_renewer_options *options,
			struct error *err)
{
	const char *secret = options->secret, *slash = strchr(secret, '/');

	if (!slash || !is_name(secret, (size_t)(slash - secret)) ||
	    !is_name(slash + 1, strlen(slash + 1)))
		return error_set(err, "expected the Secret as NAMESPACE/NAME, saw '%.80s'", secret);
	if (!is_name(options->webhook, strlen(options->webhook)))
		return error_set(err, "'%.80s' is not an object's name", options->webhook);
	if (!is_name(options->name, strlen(options->name)))
		return error_set(err,
				 "'%.80s' is neither a host's name in lower case nor an address",
				 options->name);
	if (options->interval < 100 || options->interval > DAY)
		return error_set(err, "the certificate's interval must be from 100ms to 1d");
	renewer->options = *options;
	TEXT_FORMAT(renewer->secret_path, "/api/v1/namespaces/%.*s/secrets%s",
		    (int)(slash - secret), secret, slash);
	TEXT_FORMAT(renewer->webhook_path, WEBHOOKS "%s", options->webhook);
	return 0;
}

static int start(struct cert_renewer *renewer, const struct cert_renewer_options *options,
		 struct error *err)
{
	if ((renewer->wake = eventfd(0, EFD_CLOEXEC)) < 0)
		return error_errno(err, "cannot make an eventfd");
	if (take_options(renewer, options, err) < 0 ||
	    !(renewer->kube = kube_create(options->kubeconfig, err)))
		return -1;
	if ((errno = pthread_create(&renewer->thread, NULL, run_thread, renewer)))
		return error_errno(err, "cannot start a thread");
	renewer->started = true;
	return 0;
}

struct cert_renewer *cert_renewer_create(const struct cert_renewer_options *options,
					 struct error *err)
{
	struct cert_renewer *renewer = calloc(1, sizeof *renewer);

	if (!renewer) {
		error_no_memory(err);
	} else if (start(renewer, options, err) < 0) {
		cert_renewer_destroy(renewer);
		return NULL;
	}
	return renewer;
}

void cert_renewer_destroy(struct cert_renewer *renewer)
{
	if (!renewer)
		return;
	if (renewer->started) {
		renewer->stopping = true;
		eventfd_write(renewer->wake, 1);
		pthread_join(renewer->thread, NULL);
	}
	kube_destroy(renewer->kube);
	file_close(renewer->wake);
	buf_free(&renewer->trusted);
	buf_free(&renewer->written);
	free(renewer);
}

bool cert_renewer_is_ready(const struct cert_renewer *renewer)
{
	return renewer->ready;
}

bool cert_renewer_is_healthy(const struct cert_renewer *renewer)
{
	return renewer->healthy;
}
