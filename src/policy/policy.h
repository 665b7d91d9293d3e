/*
 * A job policy, as in ripstop-jobs(5): rules that give a job its environment. It is the same for
 * every scheduler, and never changes once it is made, so any thread may use it.
 */
#ifndef RIPSTOP_POLICY_POLICY_H
#define RIPSTOP_POLICY_POLICY_H

#include "base/yaml.h"

#define POLICY_FILE "/etc/ripstop/jobs.yaml"
#define MEM_SHARE_VARIABLE "RIPSTOP_MEM_SHARE"
#define CPU_SHARE_VARIABLE "RIPSTOP_CPU_SHARE"
#define MARKS_VARIABLE "RIPSTOP_POLICY_SET"

enum {
	POLICY_MAX_VARIABLES = 1000, /* over all rules */
	POLICY_MAX_NAME = 128,
	POLICY_MAX_VALUE = 16384,
	POLICY_MAX_REFERENCES = 8,	  /* ${ports.GROUP} in one value */
	DEFAULT_ADAPTER_OBJECTS = 131072, /* a ConnectX-6's or -7's queue pairs */
};

/* The strings and YAML nodes in these structs belong to the policy's tree. */
struct policy_variable {
	const char *name;
	const char *value;
	struct strlist groups; /* the groups that the value refers to */
	const struct yaml *origin;
};

struct policy_rule {
	int gpu; /* yes, no, or -1 for either */
	/* Each is a glob or a list of them, or NULL for any; `labels` is a map of such. */
	const struct yaml *namespace, *partition, *account, *labels;
	struct policy_variable *variables;
	size_t count;
	bool force;
	const struct yaml *trace; /* the key, or NULL if the rule leaves tracing as it is */
	bool is_traced;
	int64_t trace_period; /* 0 if it is not set */
};

struct policy {
	struct policy_rule *rules; /* libcuda_log_level is the first, if it is given */
	size_t count;
	bool limit_memlock;
	bool limit_rdma;
	int64_t adapter_objects; /* the number of objects in a share of 100% */
	struct yaml *tree;
};

/* errno is ENOENT if the file is missing. */
struct policy *policy_load(const char *path, struct error *err);
struct policy *policy_parse(const char *text, size_t len, const char *file, struct error *err);
/*
 * Takes ownership of the tree. If that is NULL, it returns NULL and leaves `err` and errno alone.
 */
struct policy *policy_from_tree(struct yaml *tree, struct error *err);
void policy_destroy(struct policy *policy);

/* Finds the next ${ports.GROUP} in a value, and sets `group` and `end`. NULL if there is none. */
const char *policy_next_reference(const char *value, char *group, size_t size, const char **end);

#endif
