#include "source/kmod/kmod.h"

#include <string.h>

#include "base/text.h"

const struct kmod_reading *kmod_reading(const struct snapshot *snapshot)
{
	static const struct kmod_reading none;
	const struct kmod_reading *reading = snapshot->readings[SOURCE_KMOD].values;

	return reading ? reading : &none;
}

const struct module *kmod_find(const struct kmod_reading *reading, const char *name)
{
	for (size_t i = 0; i < reading->count; i++)
		if (text_equal(reading->modules[i].name, name))
			return &reading->modules[i];
	return NULL;
}

/* NVIDIA's stack gives mlx5_core a version such as 24.10-1.1.4; old inbox ones say 5.0-0. */
void kmod_name_stack(const struct kmod_reading *reading, const char *kernel, char *name,
		     size_t size)
{
	const struct module *core = kmod_find(reading, "mlx5_core");
	const char *dash = core ? strchr(core->version, '-') : NULL;
	bool is_inbox = core && kernel[0] && text_equal(core->version, kernel);

	name[0] = '\0';
	if (kmod_find(reading, "mlx_compat") || (dash && strchr(dash, '.') && !is_inbox))
		text_format(name, size, "OFED %s", core ? core->version : "");
	else if (kmod_find(reading, "ib_core"))
		text_format(name, size, "inbox %s", kernel);
	text_trim(name);
}
