/* The table of `ripstop top`. */
#include "source/rdma/output.h"

#include <string.h>

#include "base/table.h"
#include "base/text.h"
#include "base/units.h"
#include "model/snapshot.h"

static const char *const congestion_words[] = {"wait", "cnp", "ecn", "pause", NULL};
static const char *const error_words[] = {"err",     "discard",	  "drop",      "out_of", "retrans",
					  "restart", "duplicate", "link_down", "icrc",	 NULL};

static bool has_word(const char *name, const char *const *words)
{
	while (*words && !strstr(name, *words))
		words++;
	return *words;
}

static struct unit_text amount(double value)
{
	struct unit_text text = {"?"};

	if (value >= 0)
		text = units_format_si(value);
	text_trim(text.text);
	return text;
}

static struct unit_text packets(const json_t *rates, const char *name, const char *soft_name)
{
	return amount(json_get_real(rates, name, json_get_real(rates, soft_name, UNKNOWN)));
}

/* The sum over the counters of one kind, and the name of the largest. */
static double sum_of(json_t *values, bool congestion, const char **largest)
{
	double sum = UNKNOWN, most = 0;
	const char *name;
	json_t *value;

	json_object_foreach (values, name, value) {
		double number = json_number_value(value);

		if (!json_is_number(value) || has_word(name, congestion_words) != congestion ||
		    (!congestion && !has_word(name, error_words)))
			continue;
		sum = sum < 0 ? number : sum + number;
		if (number > most) {
			most = number;
			*largest = name;
		}
	}
	return sum;
}

static void add_port(struct table *table, const json_t *port)
{
	json_t *rates = json_object_get(port, "rates");
	double gbps = json_get_real(port, "rate_gbps", UNKNOWN);
	const char *mostly = "";
	/* Each call overrides the name, so that what grows now comes before old errors. */
	double total = sum_of(json_object_get(port, "counters"), false, &mostly);
	double congestion = sum_of(rates, true, &mostly), errors = sum_of(rates, false, &mostly);
	char name[SUBJECT_SIZE], rate[32] = "?";

	TEXT_FORMAT(name, "%s:%d", json_get_text(port, "device"),
		    (int)json_get_int(port, "port", 0));
	if (text_equal(json_get_text(port, "state"), "DOWN"))
		TEXT_SET(rate, "-");
	else if (gbps >= 0)
		TEXT_FORMAT(rate, "%g", gbps);
	TABLE_ROW(table, name, json_get_text(port, "state"), rate,
		  amount(json_get_real(port, "receive_bits_per_second", UNKNOWN)).text,
		  amount(json_get_real(port, "transmit_bits_per_second", UNKNOWN)).text,
		  packets(rates, "port_rcv_packets", "rcvd_pkts").text,
		  packets(rates, "port_xmit_packets", "sent_pkts").text, amount(congestion).text,
		  amount(errors).text, amount(total).text, mostly);
}

void rdma_write_top(struct buf *out, const json_t *node)
{
	const json_t *list = json_object_get(node, "ports");
	struct table table = {.right = 0x3fc};

	TABLE_ROW(&table, "PORT", "STATE", "Gb/s", "RX b/s", "TX b/s", "RX pk/s", "TX pk/s",
		  "CONG/s", "ERR/s", "ERRORS", "MOSTLY");
	for (size_t i = 0; i < json_array_size(list); i++)
		if (!json_is_false(json_object_get(json_array_get(list, i), "judged")))
			add_port(&table, json_array_get(list, i));
	table_finish(&table, out);
}
