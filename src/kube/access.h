/* The address of a Kubernetes API server, and our credentials for it. Any thread. */
#ifndef RIPSTOP_KUBE_ACCESS_H
#define RIPSTOP_KUBE_ACCESS_H

#include "base/yaml.h"

/* A path, or the content itself, or neither. */
struct kube_secret {
	struct buf file, text;
};

/* Start it as {0}. */
struct kube_access {
	struct buf server; /* a URL without a final slash */
	struct kube_secret ca, cert, key, token;
	bool insecure;
};

/*
 * From a kubeconfig's current context or, for NULL, from the pod's environment and service account.
 * A token in a file is read into `token.text`. Free the result after a failure too.
 */
int kube_access_load(struct kube_access *access, const char *kubeconfig, struct error *err);
/* From a parsed kubeconfig, without opening the files that it names. */
int kube_access_parse(struct kube_access *access, const struct yaml *config, struct error *err);
void kube_access_free(struct kube_access *access);

#endif
