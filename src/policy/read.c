/* The only I/O of this folder: reading the policy's file. */
#include "policy/policy.h"

struct policy *policy_load(const char *path, struct error *err)
{
	return policy_from_tree(yaml_load_config(path, err), err);
}
