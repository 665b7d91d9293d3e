#include "kube/access.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct kube_access access = {0};
	struct error err;
	struct yaml *config = yaml_parse_config((const char *)data, size, "etc/kubeconfig", &err);

	if (config)
		kube_access_parse(&access, config, &err);
	kube_access_free(&access);
	yaml_destroy(config);
	return 0;
}
