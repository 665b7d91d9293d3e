/* A ticket as text to paste: no colour, one value a line, and "unknown" for what is not known. */
#include <string.h>

#include "model/history.h"
#include "ticket/members.h"
#include "ticket/parts.h"
#include "ticket/ticket.h"

enum { LABEL_WIDTH = 25, MOST_LISTED = 50 };

/* Writes a value that is not null. */
typedef void value_fn(struct buf *out, const json_t *value);

struct row {
	const char *label, *key;
	value_fn *put; /* NULL for put_plain */
};

static void put_plain(struct buf *out, const json_t *value)
{
	if (json_is_string(value))
		buf_clean(out, json_string_value(value));
	else if (json_is_number(value))
		buf_printf(out, "%.15g", json_number_value(value));
	else if (json_is_boolean(value))
		buf_puts(out, json_is_true(value) ? "yes" : "no");
	else
		buf_puts(out, "unknown");
}

static void put_member(struct buf *out, const char *before, const json_t *object, const char *key)
{
	buf_puts(out, before);
	put_plain(out, json_object_get(object, key));
}

/* To two decimals. Loading libm for log10 would slow every start of `ripstop`. */
static double decibels(double ratio)
{
	const double step = 1.0023052380778996, half_step = 1.0011519555381689; /* 0.01 dB */
	double rest = (ratio < 1 ? 1 / ratio : ratio) / half_step;
	int steps = 0;

	for (; rest > 1 && steps < 10000; steps++)
		rest /= step;
	return (ratio < 1 ? -steps : steps) / 100.0;
}

/* Vendors speak of light in dBm, and modules report mW. */
static void put_light(struct buf *out, const json_t *lanes)
{
	const json_t *lane;

	FOR_EACH_ITEM (lanes, lane) {
		double milliwatts = json_number_value(lane);

		buf_printf(out, "%*slane %zu: %.4g mW", lane_index ? LABEL_WIDTH + 2 : 0, "",
			   lane_index + 1, milliwatts);
		if (milliwatts > 0)
			buf_printf(out, " (%.2f dBm)", decibels(milliwatts));
		buf_puts(out, lane_index + 1 < json_array_size(lanes) ? "\n" : "");
	}
	buf_puts(out, json_array_size(lanes) ? "" : "not measured by this cable");
}

static void put_celsius(struct buf *out, const json_t *value)
{
	buf_printf(out, "%.1f C", json_number_value(value));
}

static void put_far_end(struct buf *out, const json_t *far_end)
{
	put_member(out, "switch ", far_end, "switch");
	put_member(out, ", port ", far_end, "port");
	put_member(out, ", switch id ", far_end, "id");
}

static void put_counts(struct buf *out, const json_t *counts)
{
	const char *name, *between = "";
	json_t *count;

	json_object_foreach ((json_t *)counts, name, count) {
		buf_puts(out, between);
		buf_clean(out, name);
		put_member(out, " ", counts, name);
		between = ", ";
	}
	if (!between[0])
		buf_puts(out, json_is_object(counts) ? "none" : "unknown");
}

static void put_label(struct buf *out, const char *label)
{
	buf_printf(out, "  %-*s", LABEL_WIDTH, label);
}

static void put_link(struct buf *out, const json_t *link)
{
	put_member(out, "", link, "link_layer");
	put_member(out, ", ", link, "state");
	put_member(out, "/", link, "phys_state");
	if (json_get_real(link, "rate_gbps", UNKNOWN) >= 0)
		buf_printf(out, ", %g Gb/s", json_get_real(link, "rate_gbps", 0));
	buf_putc(out, '\n');
	put_label(out, "Link errors");
	put_counts(out, json_object_get(link, "errors"));
}

static void put_pcie(struct buf *out, const json_t *pcie)
{
	put_member(out, "", pcie, "speed");
	put_member(out, " GT/s, width ", pcie, "width");
	put_member(out, "; it can do ", pcie, "max_speed");
	put_member(out, " GT/s, width ", pcie, "max_width");
	buf_putc(out, '\n');
	put_label(out, "PCIe errors");
	put_counts(out, json_object_get(pcie, "aer"));
}

/* clang-format off */
static const struct row of_machine[] = {
	{"Maker", "vendor"}, {"Product", "product"}, {"Machine serial", "serial"},
	{"Machine UUID", "uuid"}, {"BIOS", "bios"}, {"Kernel", "kernel"}, {"RDMA drivers", "stack"},
	{0},
};
static const struct row of_gpu[] = {
	{"Model", "model"}, {"Part number", "part_number"}, {"GPU serial", "serial"},
	{"GPU UUID", "uuid"}, {"Index", "index"}, {"Module", "module"}, {"PCI address", "slot"},
	{"VBIOS", "firmware"}, {"InfoROM", "inforom"}, {"Driver", "driver"},
	{"ECC corrected", "ecc_corrected"}, {"  over its life", "ecc_corrected_lifetime"},
	{"ECC uncorrected", "ecc_uncorrected"}, {"  over its life", "ecc_uncorrected_lifetime"},
	{"Remapped, corrected", "rows_corrected"}, {"Remapped, uncorrected", "rows_uncorrected"},
	{"Remap failed", "remap_failed"}, {"Remap pending", "remap_pending"},
	{"SRAM errors over limit", "sram_threshold_exceeded"}, {"Retired pages", "retired_pages"},
	{"NVLinks up", "nvlinks_up"}, {"PCIe replays", "pcie_replays"},
	{"PCIe link", "pcie", put_pcie}, {0},
};
static const struct row of_adapter[] = {
	{"Model", "model"}, {"Part number", "part_number"}, {"Board id", "board"},
	{"Adapter serial", "serial"}, {"GUID", "guid"}, {"PCI address", "slot"},
	{"Firmware", "firmware"}, {"Driver", "driver"}, {"PCIe link", "pcie", put_pcie}, {0},
};
static const struct row of_cable[] = {
	{"Maker", "vendor"}, {"Part number", "part_number"}, {"Cable serial", "serial"},
	{"Temperature", "celsius", put_celsius}, {"Light received", "rx_milliwatts", put_light},
	{"Light sent", "tx_milliwatts", put_light}, {"Far end", "far_end", put_far_end},
	{"Link", "link", put_link}, {0},
};
static const struct row of_disk[] = {
	{"Model", "model"}, {"Disk serial", "serial"}, {"Firmware", "firmware"},
	{"Controller", "state"}, {"NVMe critical warning", "critical_warning"}, {0},
};
static const struct row of_dimm[] = {
	{"DIMM serial", "serial"}, {"Errors corrected", "corrected"},
	{"Errors uncorrected", "uncorrected"}, {0},
};
static const struct row of_bridge[] = {{"PCIe link", "pcie", put_pcie}, {0}};

static const struct kind {
	const char *name, *title;
	const struct row *rows;
} kinds[] = {
	{"gpu", "GPU", of_gpu}, {"adapter", "Adapter", of_adapter},
	{"cable", "Cable in port", of_cable}, {"disk", "Disk", of_disk}, {"dimm", "DIMM", of_dimm},
	{"bridge", "PCIe device", of_bridge}, {0},
};
/* clang-format on */

static void put_rows(struct buf *out, const struct row *rows, const json_t *object)
{
	for (const struct row *row = rows; row->label; row++) {
		const json_t *value = json_object_get(object, row->key);

		put_label(out, row->label);
		(row->put && value && !json_is_null(value) ? row->put : put_plain)(out, value);
		buf_putc(out, '\n');
	}
}

static void put_presence(struct buf *out, const json_t *part)
{
	const json_t *seen = json_object_get(part, "seen");

	put_label(out, "In the machine");
	if (member_is_known(part, "removed"))
		put_member(out, "no; another was found in its place at ", part, "removed");
	else if (json_is_false(seen))
		buf_puts(out, "unknown; its serial number cannot be read now");
	else
		put_plain(out, seen);
	buf_putc(out, '\n');
	put_rows(out, (const struct row[]){{"Values as of", "read_at"}, {0}}, part);
}

static void put_part(struct buf *out, const json_t *part, const char *role)
{
	const struct kind *kind = kinds;

	while (kind->name && !part_is(part, kind->name))
		kind++;
	if (!kind->name) {
		buf_puts(out, "\nThe machine as a whole\n");
		return;
	}
	buf_printf(out, "\n%s", kind->title);
	put_member(out, " ", part, "subject");
	buf_printf(out, "%s\n", role);
	put_rows(out, kind->rows, part);
	put_presence(out, part);
}

/* A cable's ticket may span several adapters, and the other way round. */
static void put_other_serial(struct buf *out, const json_t *section, const json_t *finding)
{
	const char *key = part_is(section, "cable") ? "serial" : "cable";

	if ((part_is(section, "cable") || part_is(section, "adapter")) &&
	    member_is_known(finding, key))
		put_member(out, part_is(section, "cable") ? "; adapter serial " : "; cable serial ",
			   finding, key);
}

/* A line of the kernel is left out of the message, since it follows whole. */
static void put_message(struct buf *out, const json_t *finding)
{
	char message[sizeof((struct finding *)0)->message], *quote;

	TEXT_SET(message, json_get_text(finding, "message"));
	if (json_array_size(json_object_get(finding, "kernel_lines")) &&
	    (quote = strstr(message, "; the kernel logged \"")))
		*quote = '\0';
	put_member(out, "\n    ", finding, "subject");
	buf_putc(out, ' ');
	buf_clean(out, message);
}

static void put_finding(struct buf *out, const json_t *section, const json_t *finding)
{
	const json_t *line;

	put_member(out, "  ", finding, "since");
	put_member(out, "  ", finding, "severity");
	put_member(out, " ", finding, "code");
	put_message(out, finding);
	FOR_EACH_ITEM (json_object_get(finding, "kernel_lines"), line) {
		buf_puts(out, "\n    kernel: ");
		put_plain(out, line);
	}
	if (json_is_true(json_object_get(finding, "open")))
		buf_puts(out, "\n    still open");
	else if (member_is_known(finding, "end"))
		put_member(out, "\n    cleared at ", finding, "end");
	else
		buf_puts(out, "\n    cleared at an unknown time");
	buf_puts(out, member_is_known(finding, "why") ? " " : "");
	event_describe_why(out, finding);
	put_other_serial(out, section, finding);
}

static void put_repair(struct buf *out, const json_t *section, const json_t *repair)
{
	put_member(out, "  ", repair, "time");
	put_member(out, "  ", repair, "message");
}

/* Lists the latest items, and any finding that is open. */
static void put_list(struct buf *out, const char *title, const json_t *section, const char *key,
		     void (*put)(struct buf *, const json_t *, const json_t *))
{
	const json_t *list = json_object_get(section, key), *item;
	size_t count = json_array_size(list), left_out = 0;

	put_member(out, title, section, "subject");
	buf_puts(out, count ? "\n" : "\n  none on record\n");
	FOR_EACH_ITEM (list, item) {
		if (item_index + MOST_LISTED < count &&
		    !json_is_true(json_object_get(item, "open"))) {
			left_out++;
			continue;
		}
		put(out, section, item);
		buf_putc(out, '\n');
	}
	if (left_out)
		buf_printf(out, "  and %zu earlier, which --json lists\n", left_out);
}

static void put_section(struct buf *out, const json_t *section)
{
	const json_t *other;

	put_part(out, section, "");
	FOR_EACH_ITEM (json_object_get(section, "connected"), other)
		put_part(out, other,
			 part_is(other, "cable") ? ", on that adapter" : ", for that cable");
	put_list(out, "\nFindings of ", section, "findings", put_finding);
	put_list(out, "\nRepairs tried on ", section, "repairs", put_repair);
	if (part_is(section, "gpu") && !member_is_known(section, "removed") &&
	    json_array_size(json_object_get(section, "findings")))
		buf_puts(
			out,
			"\nNVIDIA also asks for the log of nvidia-bug-report.sh, best made before a "
			"reboot,\nand that of its Field Diagnostic.\n");
}

void ticket_text(struct buf *out, const json_t *ticket)
{
	const json_t *sections = json_object_get(ticket, "parts"), *section;

	put_member(out, "Machine ", ticket, "node");
	buf_putc(out, '\n');
	put_rows(out, of_machine, json_object_get(ticket, "machine"));
	put_rows(out,
		 (const struct row[]){
			 {"Ticket written", "time"}, {"Journal starts", "journal_starts"}, {0}},
		 ticket);
	if (member_is_known(ticket, "since"))
		put_rows(out, (const struct row[]){{"Findings since", "since"}, {0}}, ticket);
	if (json_is_false(json_object_get(ticket, "from_agent")))
		buf_puts(out,
			 "  This is what the agent last stored; the node was not read again.\n");
	FOR_EACH_ITEM (sections, section) {
		if (json_array_size(sections) > 1)
			buf_printf(out, "\n--- Part %zu of %zu ---\n", section_index + 1,
				   json_array_size(sections));
		put_section(out, section);
	}
	if (!json_array_size(sections))
		buf_puts(out,
			 "\nNo part has an open or recent finding. Name a part for its ticket.\n");
}
