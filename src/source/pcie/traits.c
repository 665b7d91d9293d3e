/* What `ripstop fleet diff` compares of GPUs and bridges. */
#include "source/pcie/traits.h"

#include "base/text.h"

/* clang-format off */
/* An idle GPU slows its link down, and with it the port above, so those speeds say nothing. */
static const struct trait of_gpu[] = {
	{"width", "pcie_width"}, {"max_read_request", "pcie_read_request"}, {"ats", "pcie_ats"}, {0},
};
static const struct trait of_switch[] = {{"speed", "pcie_speed"}, {"width", "pcie_width"}, {0}};
static const struct trait of_bridge[] = {{"acs_redirect", "pcie_acs"}, {0}};
/* clang-format on */

int pcie_traits(const struct traits_sink *sink, json_t *functions)
{
	size_t gpus = 0;
	int rc = 0;

	for (size_t i = 0; i < traits_limit(functions); i++) {
		const json_t *function = json_array_get(functions, i);
		const char *address = json_get_text(function, "address");
		const char *kind = json_get_text(function, "kind");

		gpus += text_equal(kind, "gpu");
		if (text_equal(kind, "gpu"))
			rc |= traits_put_members(sink, of_gpu, address, function) |
			      sink->part(sink->arg, "gpus", address);
		if (text_equal(kind, "bridge"))
			rc |= traits_put_members(sink, of_bridge, address, function);
		if (text_equal(kind, "bridge") &&
		    json_is_true(json_object_get(function, "link_end")))
			rc |= traits_put_members(sink, of_switch, address, function);
		rc |= traits_put_errors(
			sink, "pcie_correctable", address,
			json_get_real(json_object_get(function, "aer"), "correctable", -1), -1);
	}
	return functions ? rc | traits_put_count(sink, "gpus", gpus) : 0;
}
