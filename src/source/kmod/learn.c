/* `spec learn` asks for the modules that are loaded, at their present version or a newer one. */
#include "spec/learn.h"
#include "source/kmod/kmod.h"
#include "spec/values.h"

void kmod_learn(struct learner *learner)
{
	const struct kmod_reading *reading = kmod_reading(learner->snapshot);

	for (size_t i = 0; i < reading->count; i++) {
		const struct module *module = &reading->modules[i];

		if (module->loaded != 1)
			continue;
		if (spec_is_exact_version(module->version))
			learn_write(learner, "modules", "%s: \">=%s\"", module->name,
				    module->version);
		else
			learn_write(learner, "modules", "%s: loaded", module->name);
	}
}
