#include "agent/spec_version.h"

#include <errno.h>

void spec_version_free(struct spec_version *version)
{
	int saved = errno;

	spec_texts_free(&version->texts);
	spec_destroy(version->spec);
	version->spec = NULL;
	errno = saved;
}

int spec_version_compile(struct spec_version *version, const struct spec_version *before,
			 const struct snapshot *node, struct error *err)
{
	if (spec_texts_check_emptied(&version->texts, &before->texts, err) < 0) {
		errno = EINVAL;
		return -1;
	}
	errno = 0;
	version->status = spec_compile(&version->texts, node->hostname, node->product,
				       &version->spec, &version->error);
	if (version->status != SPEC_ERROR)
		return 0;
	if (errno != ENOMEM)
		errno = EINVAL;
	return error_set(err, "%s", version->error.text);
}

const char *spec_version_error(const struct spec_version *version)
{
	bool usable = version->status == SPEC_LOADED || version->status == SPEC_NONE;

	return usable ? NULL : version->error.text;
}

const char *spec_version_digest(const struct spec_version *version)
{
	return version->spec ? version->spec->digest : "";
}
