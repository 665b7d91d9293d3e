/* The `slurm` key of the agent's config file. Any thread. */
#ifndef RIPSTOP_SLURM_CONFIG_H
#define RIPSTOP_SLURM_CONFIG_H

#include <limits.h>

#include "base/clock.h"
#include "base/yaml.h"
#include "enforce/breaker.h"
#include "enforce/stall.h"

#define PORT_WAIT_MAX (10 * MINUTE)

/* With DRAIN_UNSET the agent does not drain, but the gate does: installing it is the opt-in. */
enum slurm_drain { DRAIN_UNSET, DRAIN_OFF, DRAIN_ON };

struct slurm_config {
	bool present; /* the file has the key */
	enum slurm_drain drain;
	char node[NODE_NAME_SIZE];
	char partitions[512]; /* between commas; "" for all */
	char conf[PATH_MAX];  /* "" for Slurm's default */
	char bin[PATH_MAX];   /* "" for PATH */
	int64_t port_wait;    /* how long a prolog waits for the ports of a node that boots */
	struct stall_policy stall;
	char signal[16];
};

/* `node` may be NULL, which gives the defaults. */
int slurm_config_parse(struct slurm_config *config, const struct yaml *node, struct error *err);
/* Refuses a name that Slurm would read as several nodes. */
int slurm_config_set_node(struct slurm_config *config, const char *name, struct error *err);

#endif
