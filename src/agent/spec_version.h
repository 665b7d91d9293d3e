/* The texts of a spec's layers, and what they compile to on this node. Any thread. */
#ifndef RIPSTOP_AGENT_SPEC_VERSION_H
#define RIPSTOP_AGENT_SPEC_VERSION_H

#include "spec/layers.h"

/* Start it as {0}. */
struct spec_version {
	struct spec_texts texts;
	enum spec_status status;
	struct spec *spec;
	struct error error; /* for SPEC_ERROR and SPEC_NO_MATCH */
};

/* Compiles its texts as the successor of `before`. Fails with errno ENOMEM or EINVAL. */
int spec_version_compile(struct spec_version *version, const struct spec_version *before,
			 const struct snapshot *node, struct error *err);
/* Keeps errno. */
void spec_version_free(struct spec_version *version);

/* Why it gives no spec although one is expected; or NULL. */
const char *spec_version_error(const struct spec_version *version);
/* "" without a spec. */
const char *spec_version_digest(const struct spec_version *version);

#endif
