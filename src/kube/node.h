/*
 * Keeps one Node's taint and condition, and posts its Events. The taint ripstop/unfit:NoSchedule is
 * Ripstop's own, and no other is touched.
 */
#ifndef RIPSTOP_KUBE_NODE_H
#define RIPSTOP_KUBE_NODE_H

#include <limits.h>

#include "base/yaml.h"
#include "enforce/scheduler.h"

/* The `kubernetes` key of the agent's config file. */
struct kube_config {
	bool condition;
	bool taint;
	char node[NODE_NAME_SIZE];
	char kubeconfig[PATH_MAX]; /* "" inside a pod */
	char node_selector[1024];  /* the nodes that the breaker counts; "" for all */
};

/* `node` may be NULL, which gives the defaults. */
int kube_config_parse(struct kube_config *config, const struct yaml *node, struct error *err);
/* `config` must outlast it. */
struct scheduler *kube_node_create(const struct kube_config *config, struct error *err);

#endif
