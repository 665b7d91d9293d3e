/* Compares a GPU's model, driver, ECC mode and power limit with the spec, in one finding. */
#include "source/gpu/rules.h"

/* An enforced limit may be a fraction of a watt below the one that was set. */
#define POWER_SLACK 0.5

static void add_mismatch(struct finding *finding, const char *what, const char *observed,
			 const char *expected)
{
	const char *between = finding->observed[0] ? "; " : "";

	TEXT_APPEND(finding->expected, "%s%s %s", between, what, expected);
	TEXT_APPEND(finding->observed, "%s%s %s", between, what, observed);
	TEXT_APPEND(finding->message, "%shas %s %s, where the spec needs %s", between, what,
		    observed, expected);
}

static void compare_model(const struct judged_gpu *judged, const struct strlist *models,
			  struct finding *finding)
{
	char expected[sizeof finding->expected] = "";

	if (!judged->gpu->model[0]) {
		gpu_unreadable(judged, &code_gpu_mismatch, "model");
	} else if (!spec_globs_allow(models, judged->gpu->model)) {
		for (size_t i = 0; i < models->count; i++)
			TEXT_APPEND(expected, "%s%s", i ? " or " : "", models->items[i]);
		add_mismatch(finding, "model", judged->gpu->model, expected);
	}
}

static void compare_driver(const struct judged_gpu *judged, const struct spec_versions *versions,
			   struct finding *finding)
{
	const char *driver = gpu_reading(judged->evaluation->snapshot)->driver;

	if (!driver[0])
		gpu_unreadable(judged, &code_gpu_mismatch, "driver");
	else if (!spec_versions_allow(versions, driver))
		add_mismatch(finding, "driver", driver, versions->text);
}

static void compare_ecc(const struct judged_gpu *judged, int ecc, struct finding *finding)
{
	const struct gpu *gpu = judged->gpu;

	if (gpu->ecc < 0) {
		gpu_unreadable(judged, &code_gpu_mismatch, "ECC mode");
	} else if (gpu->ecc != ecc) {
		add_mismatch(finding, "ECC", gpu->ecc ? "on" : "off", ecc ? "on" : "off");
		if (gpu->ecc_pending == ecc)
			TEXT_APPEND(finding->message, ", as it will be after a reset");
	}
}

static void compare_power_limit(const struct judged_gpu *judged, double least,
				struct finding *finding)
{
	double watts = (double)judged->gpu->power_limit / 1000;
	char observed[32], expected[32];

	if (watts < 0) {
		gpu_unreadable(judged, &code_gpu_mismatch, "power limit");
	} else if (watts + POWER_SLACK < least) {
		TEXT_FORMAT(observed, "%g W", watts);
		TEXT_FORMAT(expected, "at least %g W", least);
		add_mismatch(finding, "power limit", observed, expected);
	}
}

void judge_gpu_settings(const struct judged_gpu *judged)
{
	const struct gpu_spec *spec = gpu_spec(judged->evaluation->spec);
	struct finding finding = gpu_finding(judged, &code_gpu_mismatch);

	if (spec->models.count)
		compare_model(judged, &spec->models, &finding);
	if (spec->driver.allowed.count)
		compare_driver(judged, &spec->driver, &finding);
	if (spec->ecc != UNKNOWN)
		compare_ecc(judged, spec->ecc, &finding);
	if (spec->power_limit > 0)
		compare_power_limit(judged, spec->power_limit, &finding);
	if (finding.message[0])
		evaluation_raise(judged->evaluation, &finding, SEVERITY_CRITICAL);
}
