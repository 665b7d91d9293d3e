/* Judges the kernel modules that the spec names: each must be loaded, at an allowed version. */
#include "judge/evaluation.h"
#include "source/kmod/codes.h"
#include "source/kmod/kmod.h"

/* A value that cannot be read clears nothing, so an open finding about the version stays. */
static void module_unreadable(struct evaluation *evaluation, const char *name, const char *value)
{
	struct finding finding = finding_about(&code_unreadable, name);

	evaluation_keep_open(evaluation, &code_module_version, name);
	evaluation_unreadable(evaluation, &finding, value, false, SEVERITY_CRITICAL);
}

/* A host that has given every GPU to guests has no use for the GPUs' driver. */
static bool is_left_to_guests(const struct snapshot *snapshot, const char *name)
{
	bool any = false;

	if (!text_starts(name, "nvidia") && !text_equal(name, "nv_peer_mem") &&
	    !text_equal(name, "gdrdrv") && !text_equal(name, "amdgpu"))
		return false;
	for (size_t i = 0; i < snapshot->pci_count; i++) {
		if (snapshot->pci[i].kind != PCI_GPU)
			continue;
		if (!driver_is_vfio(snapshot->pci[i].driver))
			return false;
		any = true;
	}
	return any;
}

static void raise_missing(struct evaluation *evaluation, const struct module *module)
{
	struct finding finding = finding_about(&code_module_missing, module->name);
	enum severity max_severity = SEVERITY_CRITICAL;

	TEXT_SET(finding.expected, "loaded");
	TEXT_SET(finding.observed, "not loaded");
	TEXT_SET(finding.message, "is not loaded; the spec needs this kernel module");
	if (is_left_to_guests(evaluation->snapshot, module->name)) {
		TEXT_APPEND(finding.message, ", but every GPU is bound to VFIO for a guest");
		TEXT_SET(finding.action, "Load it when a GPU returns to the host.");
		max_severity = SEVERITY_INFO;
	} else if (module->unloaded_at) {
		TEXT_APPEND(finding.message, ", which has only just been unloaded, as in a reload");
		max_severity = SEVERITY_WARNING;
	}
	evaluation_raise(evaluation, &finding, max_severity);
}

static void judge_version(struct evaluation *evaluation, const struct kmod_needed *needed,
			  const char *version)
{
	struct finding finding;

	if (!version[0]) {
		module_unreadable(evaluation, needed->name, "version");
		return;
	}
	if (spec_versions_allow(&needed->version, version))
		return;
	finding = finding_about(&code_module_version, needed->name);
	TEXT_SET(finding.expected, needed->version.text);
	TEXT_SET(finding.observed, version);
	TEXT_FORMAT(finding.message, "is at version %s; the spec needs %s", version,
		    needed->version.text);
	evaluation_raise(evaluation, &finding, SEVERITY_CRITICAL);
}

static void judge_modules(struct evaluation *evaluation)
{
	const struct kmod_spec *spec = spec_section(evaluation->spec, SOURCE_KMOD);

	for (size_t i = 0; i < spec->count; i++) {
		const struct kmod_needed *needed = &spec->modules[i];
		const struct module *module =
			kmod_find(kmod_reading(evaluation->snapshot), needed->name);

		if (!module || module->loaded == UNKNOWN) {
			evaluation_keep_open(evaluation, &code_module_missing, needed->name);
			module_unreadable(evaluation, needed->name, "state");
		} else if (!module->loaded) {
			raise_missing(evaluation, module);
		} else if (needed->version.allowed.count) {
			judge_version(evaluation, needed, module->version);
		}
	}
}

static bool spec_asks(const struct spec *spec)
{
	const struct kmod_spec *section = spec_section(spec, SOURCE_KMOD);

	return section->count > 0;
}

const struct source_rules kmod_rules = {
	.judge = judge_modules,
	.spec_asks = spec_asks,
};
