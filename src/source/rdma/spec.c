#include "source/rdma/spec.h"

#include "source/rdma/codes.h"
#include "source/rdma/traits.h"
#include "source/source.h"
#include "spec/key.h"

RDMA_CODES(CODE_DEFINE)
static const struct code *const codes[] = {RDMA_CODES(CODE_ENTRY) NULL};

/* docs/findings.md lists these, and says why. */
static const struct spec_counter default_limits[] = {
	{"symbol_error", .critical = MORE_THAN(120, HOUR)},
	{"local_link_integrity_errors", .critical = MORE_THAN(0, HOUR)},
	{"excessive_buffer_overrun_errors", .critical = MORE_THAN(0, HOUR)},
	{"link_error_recovery", .warning = MORE_THAN(5, MINUTE)},
	{"port_rcv_errors", .warning = MORE_THAN(10, SECOND)},
	{"port_xmit_discards", .warning = MORE_THAN(100, SECOND)},
	{"roce_slow_restart", .warning = MORE_THAN(10, SECOND)},
	{"local_ack_timeout_err", .warning = MORE_THAN(1, SECOND)},
	{"rx_crc_errors_phy", .warning = MORE_THAN(120, HOUR), .critical = MORE_THAN(600, MINUTE)},
	{"rx_symbol_err_phy", .warning = MORE_THAN(120, HOUR), .critical = MORE_THAN(600, MINUTE)},
	{"rx_corrected_bits_phy", .warning = MORE_THAN(1.2e9, MINUTE)},
	{"rx_*_pause_duration", .warning = MORE_THAN(30e6, MINUTE)},
	{"tx_pause_storm_warning_events", .warning = MORE_THAN(0, HOUR)},
	{"tx_pause_storm_error_events", .warning = MORE_THAN(0, HOUR),
	 .critical = MORE_THAN(2, HOUR)},
	{""},
};

static const char *const common_counters[] = {
	/* counters/ */
	"VL15_dropped", "excessive_buffer_overrun_errors", "link_downed", "link_error_recovery",
	"local_link_integrity_errors", "port_rcv_constraint_errors", "port_rcv_data",
	"port_rcv_discards", "port_rcv_errors", "port_rcv_packets",
	"port_rcv_remote_physical_errors", "port_rcv_switch_relay_errors",
	"port_xmit_constraint_errors", "port_xmit_data", "port_xmit_discards", "port_xmit_packets",
	"port_xmit_wait", "symbol_error",
	/* hw_counters/ */
	"duplicate_request", "implied_nak_seq_err", "local_ack_timeout_err", "np_cnp_sent",
	"np_ecn_marked_roce_packets", "out_of_buffer", "out_of_sequence", "packet_seq_err",
	"req_cqe_error", "req_remote_access_errors", "req_remote_invalid_request", "resp_cqe_error",
	"resp_local_length_error", "resp_remote_access_errors", "rnr_nak_retry_err",
	"roce_adp_retrans", "roce_adp_retrans_to", "roce_slow_restart", "rp_cnp_handled",
	"rp_cnp_ignored", "rx_icrc_encapsulated",
	/* ethtool */
	"link_down_events_phy", "rx_corrected_bits_phy", "rx_crc_errors_phy", "rx_symbol_err_phy",
	"tx_pause_storm_error_events", "tx_pause_storm_warning_events", NULL};

struct flap_limits flap_limits(const struct spec *spec)
{
	return *(const struct flap_limits *)spec_section(spec, SOURCE_RDMA);
}

static int parse_flap(const struct yaml *node, void *section, struct error *err)
{
	struct flap_limits *flap = section;

	if (yaml_map(node, TEXTS("count", "within", "clear_after"), err) < 0 ||
	    spec_parse_int(yaml_get(node, "count"), 1, 1000, &flap->count, err) < 0 ||
	    yaml_duration(yaml_get(node, "within"), 1, &flap->within, err) < 0)
		return -1;
	return yaml_duration(yaml_get(node, "clear_after"), 0, &flap->clear_after, err);
}

static uint64_t digest_flap(uint64_t hash, const void *section)
{
	const struct flap_limits *flap = section;

	hash = hash64_integer(hash, flap->count);
	hash = hash64_integer(hash, flap->within);
	return hash64_integer(hash, flap->clear_after);
}

static const struct spec_key keys[] = {
	{
		.name = "flap",
		.parse = parse_flap,
		.digest = digest_flap,
		.numbers = TEXTS("count"),
		.only_tunes = true,
		.v1 = {10},
	},
	{0},
};

const struct source_schema rdma_schema = {
	.name = "rdma",
	.codes = codes,
	.keys = keys,
	.section_size = sizeof(struct flap_limits),
	.default_section = &(const struct flap_limits){3, 10 * MINUTE, 30 * MINUTE},
	.common_counters = common_counters,
	.default_limits = default_limits,
	.member = "ports",
	.traits = rdma_traits,
};
