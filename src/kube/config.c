#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "kube/node.h"

/* NODE_NAME, or else the host name in lower case, which is the kubelet's default. */
static void default_name(struct kube_config *config)
{
	TEXT_SET(config->node, getenv("NODE_NAME"));
	if (*config->node)
		return;
	gethostname(config->node, sizeof(config->node) - 1);
	text_lower(config->node);
}

/* Such a name needs no escaping in a path. */
static bool is_node_name(const char *name)
{
	return isalnum((unsigned char)*name) &&
	       !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789.-")];
}

int kube_config_parse(struct kube_config *config, const struct yaml *node, struct error *err)
{
	static const char *const keys[] = {"condition",	 "taint",	  "node",
					   "kubeconfig", "node_selector", NULL};
	const struct yaml *name = yaml_get(node, "node");

	*config = (struct kube_config){0};
	default_name(config);
	if (yaml_map(node, keys, err) < 0 ||
	    yaml_bool(yaml_get(node, "condition"), &config->condition, err) < 0 ||
	    yaml_bool(yaml_get(node, "taint"), &config->taint, err) < 0 ||
	    yaml_text(name, config->node, sizeof(config->node), err) < 0 ||
	    yaml_text(yaml_get(node, "kubeconfig"), config->kubeconfig, sizeof(config->kubeconfig),
		      err) < 0 ||
	    yaml_text(yaml_get(node, "node_selector"), config->node_selector,
		      sizeof(config->node_selector), err) < 0)
		return -1;
	if ((name || config->condition || config->taint) && !is_node_name(config->node))
		return yaml_error(name ? name : node, err,
				  "expected a Node's name, of a-z, 0-9, '.' and '-', saw '%s'",
				  config->node);
	return 0;
}
