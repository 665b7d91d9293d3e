/*
 * Asks a Kubernetes API server. The kubeconfig and the token are read anew for each call, so that
 * both may rotate. Calls block. Any thread, one at a time for each `struct kube`.
 */
#ifndef RIPSTOP_KUBE_API_H
#define RIPSTOP_KUBE_API_H

#include <stdatomic.h>

#include "base/json.h"

#define KUBE_MERGE_PATCH "application/merge-patch+json"
#define KUBE_STRATEGIC_PATCH "application/strategic-merge-patch+json"

/* Only `path` is required. */
struct kube_call {
	const char *path;   /* with its query: "/api/v1/nodes?limit=1"; see http_escape */
	const char *method; /* GET, or POST if there is a body */
	const json_t *body;
	const char *content_type;  /* of the body; application/json */
	bool metadata_only;	   /* of a list: its items hold nothing but "metadata" */
	int64_t timeout;	   /* 10 s */
	size_t reply_limit;	   /* 32 MiB */
	const atomic_bool *cancel; /* or NULL */

	/* Results. */
	int status;	     /* 0 if no reply came */
	int64_t retry_after; /* how long a throttling server asks us to wait; else 0 */
};

struct kube;

/* `kubeconfig` is a path, or NULL inside a pod. It is checked now; the server is not contacted. */
struct kube *kube_create(const char *kubeconfig, struct error *err);
void kube_destroy(struct kube *kube);

/* Returns the body of a 2xx reply. Otherwise NULL, with the server's message in `err`. */
json_t *kube_ask(struct kube *kube, struct kube_call *call, struct error *err);

/* Returns 0 to go on, 1 when it has seen enough, or -1 with a message. */
typedef int kube_item_fn(const json_t *item, void *arg, struct error *err);
/* Calls `fn` for each item of a list, which it fetches in pages of 500. */
int kube_list(struct kube *kube, struct kube_call *call, kube_item_fn *fn, void *arg,
	      struct error *err);

#endif
