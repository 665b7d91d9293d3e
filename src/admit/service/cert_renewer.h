/*
 * Keeps the webhook's certificate in the cluster, on a thread of its own: makes and renews it in a
 * Secret that the replicas share, has the API server trust it, and writes it to the file that the
 * server reads. Call these from one thread.
 */
#ifndef RIPSTOP_ADMIT_SERVICE_CERT_RENEWER_H
#define RIPSTOP_ADMIT_SERVICE_CERT_RENEWER_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* The texts must outlast the renewer. */
struct cert_renewer_options {
	const char *secret;	/* NAMESPACE/NAME; it must exist, and may be empty */
	const char *webhook;	/* the MutatingWebhookConfiguration */
	const char *name;	/* the host that the certificate is for */
	const char *kubeconfig; /* NULL inside a pod */
	const char *file;	/* gets the key and the certificate, so that both change at once */
	int64_t interval;
};

struct cert_renewer *cert_renewer_create(const struct cert_renewer_options *options,
					 struct error *err);
void cert_renewer_destroy(struct cert_renewer *renewer);

/* Whether the file has been written. */
bool cert_renewer_is_ready(const struct cert_renewer *renewer);
/* Whether the last round succeeded. */
bool cert_renewer_is_healthy(const struct cert_renewer *renewer);

#endif
