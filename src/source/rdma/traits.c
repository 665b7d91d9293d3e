/* What `ripstop fleet diff` compares of adapters and ports. */
#include "source/rdma/traits.h"

#include "base/array.h"
#include "base/text.h"
#include "model/snapshot.h"

/* clang-format off */
static const struct trait of_adapter[] = {{"firmware", "firmware"}, {"driver", "driver"}, {0}};
static const struct trait of_port[] = {
	{"link_layer", "link_layer"}, {"mtu", "mtu"}, {"pfc", "pfc"}, {"ecn", "ecn"}, {0},
};
static const struct trait of_adapter_link[] = {
	{"speed", "pcie_speed"}, {"width", "pcie_width"},
	{"max_read_request", "pcie_read_request"}, {"ats", "pcie_ats"}, {0},
};

/* The counters of a link's faults. Drops and retries depend on the load, so they are not compared. */
static const char *const error_counters[] = {
	"symbol_error", "port_rcv_errors", "port_rcv_remote_physical_errors", "link_downed",
	"link_error_recovery", "local_link_integrity_errors", "excessive_buffer_overrun_errors",
	"rx_icrc_encapsulated", "rx_crc_errors_phy", "rx_symbol_err_phy",
};
/* clang-format on */

static int read_port(const struct traits_sink *sink, const json_t *port)
{
	const json_t *totals = json_object_get(port, "counters");
	const json_t *rates = json_object_get(port, "rates");
	const char *device = json_get_text(port, "device");
	char subject[SUBJECT_SIZE];
	int rc;

	TEXT_FORMAT(subject, "%s:%.0f", device, json_get_real(port, "port", 1));
	rc = traits_put_members(sink, of_port, subject, port);
	if (sink->links)
		rc |= traits_put_value(sink, "state", subject, json_object_get(port, "state"));
	if (sink->links && text_equal(json_get_text(port, "state"), "ACTIVE"))
		rc |= traits_put_value(sink, "rate", subject, json_object_get(port, "rate_gbps"));
	for (size_t i = 0; i < COUNT(error_counters); i++)
		rc |= traits_put_errors(sink, error_counters[i], subject,
					json_get_real(totals, error_counters[i], -1),
					json_get_real(rates, error_counters[i], -1));
	return rc;
}

int rdma_traits(const struct traits_sink *sink, json_t *ports)
{
	const char *last = "";
	size_t count = 0;
	int rc = 0;

	for (size_t i = 0; i < traits_limit(ports); i++) {
		const json_t *port = json_array_get(ports, i);
		const char *device = json_get_text(port, "device");

		if (!traits_is_physical(port))
			continue;
		rc |= read_port(sink, port);
		if (text_equal(device, last))
			continue;
		rc |= traits_put_members(sink, of_adapter, device, port);
		rc |= traits_put_members(sink, of_adapter_link, device,
					 json_object_get(port, "pcie"));
		rc |= sink->part(sink->arg, "adapters", device);
		last = device;
		count++;
	}
	return rc | traits_put_count(sink, "adapters", count);
}
