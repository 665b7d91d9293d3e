#include "source/gpu/traits.h"

#include "base/text.h"
#include "source/gpu/summary.h"

/* A GPU's place in the airflow accounts for up to about this many degrees. */
enum { HOT_ABOVE_NEIGHBOURS = 15 };

/* clang-format off */
static const struct trait of_gpu[] = {
	{"model", "gpu_model"}, {"vbios", "gpu_vbios"}, {"power_limit_watts", "gpu_power_limit"},
	{"ecc", "gpu_ecc"}, {"persistence", "gpu_persistence"}, {"nvlinks_up", "nvlinks"}, {0},
};
/* clang-format on */

static bool is_busy(const json_t *gpu)
{
	return json_get_real(gpu, "utilization", 0) >= GPU_BUSY_PERCENT;
}

/* The mean over the node's other GPUs that are as busy as this one; negative if there is none. */
static double neighbours_temperature(const json_t *gpus, const json_t *gpu)
{
	double sum = 0;
	int count = 0;

	for (size_t i = 0; i < traits_limit(gpus); i++) {
		const json_t *other = json_array_get(gpus, i);
		double celsius = json_get_real(other, "temperature", UNKNOWN);

		if (other != gpu && celsius >= 0 && is_busy(other) == is_busy(gpu)) {
			sum += celsius;
			count++;
		}
	}
	return count ? sum / count : UNKNOWN;
}

/*
 * A temperature follows the load, which differs from node to node. So nodes are compared by whether
 * a GPU stands out from its own neighbours.
 */
static int put_temperature(const struct traits_sink *sink, const json_t *gpus, const json_t *gpu)
{
	double own = json_get_real(gpu, "temperature", UNKNOWN);
	double usual = neighbours_temperature(gpus, gpu);
	char text[64] = "like its neighbours";

	if (own < 0 || usual < 0)
		return 0;
	if (own - usual > HOT_ABOVE_NEIGHBOURS)
		TEXT_FORMAT(text, "%.0f C, %.0f above its neighbours", own, own - usual);
	return sink->setting(sink->arg, "gpu_temperature", json_get_text(gpu, "pci"), text);
}

int gpu_traits(const struct traits_sink *sink, json_t *gpus)
{
	int rc = traits_put_value(sink, "gpu_driver", "",
				  json_object_get(json_array_get(gpus, 0), "driver"));

	for (size_t i = 0; i < traits_limit(gpus); i++) {
		const json_t *gpu = json_array_get(gpus, i);
		const char *pci = json_get_text(gpu, "pci");

		rc |= traits_put_members(sink, of_gpu, pci, gpu);
		rc |= put_temperature(sink, gpus, gpu);
		rc |= traits_put_errors(sink, "gpu_ecc_corrected", pci,
					json_get_real(gpu, "ecc_corrected", UNKNOWN), UNKNOWN);
		rc |= traits_put_errors(sink, "gpu_pcie_replays", pci,
					json_get_real(gpu, "pcie_replays", UNKNOWN), UNKNOWN);
	}
	return rc;
}
