/* The flags that every subcommand has: which nodes, how to reach them, and where results go. */
#ifndef RIPSTOP_CMD_FLEET_OPTIONS_H
#define RIPSTOP_CMD_FLEET_OPTIONS_H

#include "base/cli.h"
#include "fleet/ask.h"

struct options {
	struct strlist nodes, files, excluded;
	const char *partition, *job, *selector, *kubeconfig;
	bool by_name;
	const char *token_file;
	bool json;
	const char *html;

	struct buf token;
	struct fleet fleet;
	struct error err;
};

#define OPTIONS_DEFAULTS                                                                \
	{                                                                               \
		.fleet = {.port = FLEET_PORT, .parallel = 128, .timeout = 10 * SECOND } \
	}

/* clang-format off */
#define COMMON_FLAGS(o) \
	{"json", NULL, "print one JSON object", .on = &(o)->json}, \
	{"nodes", "HOSTLIST", "such as gpu[001-512],login1 or HOST:[20000-20255]", .list = &(o)->nodes}, \
	{"nodes-file", "FILE", "host lists, one or more a line; - is standard input", .list = &(o)->files}, \
	{"partition", "NAME", "the nodes of a Slurm partition", .text = &(o)->partition}, \
	{"job", "ID", "the nodes of a Slurm job", .text = &(o)->job}, \
	{"selector", "LABELS", "the Kubernetes nodes with these labels", .text = &(o)->selector}, \
	{"kubeconfig", "FILE", "default: KUBECONFIG, ~/.kube/config, or the pod's", .text = &(o)->kubeconfig}, \
	{"by-name", NULL, "reach nodes by name, not at the scheduler's address", .on = &(o)->by_name}, \
	{"exclude", "HOSTLIST", "leave these out", .list = &(o)->excluded}, \
	{"port", "N", "of a node that names none (19315)", .number = &(o)->fleet.port}, \
	{"parallel", "N", "requests at once (128)", .number = &(o)->fleet.parallel}, \
	{"timeout", "TIME", "for each request (10s)", .duration = &(o)->fleet.timeout}, \
	{"tls", NULL, "speak HTTPS; --ca and --cert imply it", .on = &(o)->fleet.tls}, \
	{"ca", "FILE", "trust this authority, not the system's", .text = &(o)->fleet.ca}, \
	{"cert", "FILE", "a client certificate", .text = &(o)->fleet.cert}, \
	{"key", "FILE", "its key", .text = &(o)->fleet.key}, \
	{"token-file", "FILE", "the agents' bearer token", .text = &(o)->token_file}
#define HTML_FLAG(o) \
	{"html", "FILE", "also write a page that stands alone; - prints only that", .text = &(o)->html}
/* clang-format on */

bool options_choose_nodes(const struct options *options);
/* Checks the flags, and fills in the fleet. On failure the message is in `options->err`. */
int options_open(struct options *options);
void options_free(struct options *options);

#endif
