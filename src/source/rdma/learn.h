/* How `spec learn` finds a node's groups of ports, and what it asks of each. Any thread. */
#ifndef RIPSTOP_SOURCE_RDMA_LEARN_H
#define RIPSTOP_SOURCE_RDMA_LEARN_H

#include "spec/consensus.h"

/* A port, with the parts that it belongs to. */
struct member {
	const struct device *device;
	const struct port *port;
	const struct pci_function *function; /* NULL if it has none */
	const struct pci_function *gpu;	     /* the GPU that it serves, or NULL */
};

struct port_group {
	char name[NAME_SIZE];
	double rate_gbps;
	struct member *members;
	size_t count;
};

struct survey {
	struct learner *learner;
	const struct snapshot *snapshot;
	struct port_group *groups; /* of ports that are up; the compute fabric comes first */
	size_t group_count;
	struct strlist down; /* the ports that are assumed to have no cable */
};

/* learn.c: the source's hook. */
void rdma_learn(struct learner *learner);

/* learn_survey.c: fills in the groups and `down`. */
void survey_run(struct survey *survey);
void survey_free(struct survey *survey);

/* learn_devices.c */
bool device_is_learnt(const struct snapshot *snapshot, const struct device *device);
/* Fills in everything except the port. */
struct member member_of(const struct snapshot *snapshot, const struct device *device);
/* Whether the group's cards may have other PCI addresses on another machine of the same kind. */
bool address_varies(const struct survey *survey, const struct port_group *group);
/* Writes the group's `ports`, or a `count` if the ports have no stable name. */
void write_ports(const struct survey *survey, const struct port_group *group);

/* learn_settings.c */
enum port_setting {
	SETTING_MTU,
	SETTING_FIRMWARE,
	SETTING_SPEED,
	SETTING_WIDTH,
	SETTING_READ_REQUEST,
	SETTING_ATS,
	SETTING_PFC,
	SETTING_ECN,
};

const char *setting_key(enum port_setting setting);
/* The value that the spec asks of the group: see spec/consensus.h. */
struct learnt_value learn_setting(const struct survey *survey, const struct port_group *group,
				  enum port_setting setting);

#endif
