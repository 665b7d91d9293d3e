/* Compares the readings of a cable's module with the module's own warning thresholds. */
#include "source/rdma/rules.h"

/* On a link that is up, a lane this dark is one that the link does not use. */
#define DARK_MILLIWATTS 0.001

struct excess {
	char expected[128], observed[256];
};

static void check(struct excess *excess, const struct cable_reading *reading, const char *what,
		  int lane, const char *unit)
{
	const char *between = excess->observed[0] ? ", " : "";
	char name[48];

	if (!reading->known || !reading->has_limits ||
	    (reading->value >= reading->low && reading->value <= reading->high) ||
	    (lane && reading->value < DARK_MILLIWATTS))
		return;
	TEXT_FORMAT(name, lane ? "%s on lane %d" : "%s", what, lane);
	TEXT_APPEND(excess->observed, "%s%s %.3g %s", between, name, reading->value, unit);
	TEXT_APPEND(excess->expected, "%s%.3g to %.3g %s", between, reading->low, reading->high,
		    unit);
}

static void judge_cable(struct evaluation *evaluation, struct judged_port *judged)
{
	const struct cable *cable = &judged->port->cable;
	struct excess excess = {0};
	struct finding finding;

	check(&excess, &cable->celsius, "temperature", 0, "C");
	for (int lane = 0; lane < CABLE_MAX_LANES; lane++) {
		check(&excess, &cable->rx_milliwatts[lane], "receive power", lane + 1, "mW");
		check(&excess, &cable->tx_milliwatts[lane], "transmit power", lane + 1, "mW");
	}
	if (!excess.observed[0])
		return;
	finding = finding_about_port(evaluation, &code_cable_threshold, judged);
	TEXT_SET(finding.expected, excess.expected);
	TEXT_SET(finding.observed, excess.observed);
	TEXT_FORMAT(finding.message, "its module reads %s, outside its own limits of %s",
		    excess.observed, excess.expected);
	if (cable->serial[0])
		TEXT_APPEND(finding.message, " (%s %s, serial %s)", cable->vendor, cable->part,
			    cable->serial);
	evaluation_raise_on(evaluation, &finding, judged);
}

void judge_cables(struct evaluation *evaluation)
{
	FOR_EACH_JUDGED_PORT (evaluation, judged) {
		int up = port_is_up(judged->port);

		if (up == true && judged->port->cable.present && !judged->dead)
			judge_cable(evaluation, judged);
		else if (up != false)
			evaluation_keep_open(evaluation, &code_cable_threshold, judged->port->name);
	}
}
