#include "model/probe.h"

#include "base/text.h"

void probe_path_discard(struct probe_path *path, const char *reason)
{
	path->end = PATH_NOT_TESTED;
	path->loss = path->latency_us = path->gbps = UNKNOWN;
	TEXT_SET(path->reason, reason);
}

double probe_least_known(double a, double b)
{
	return b >= 0 && (a < 0 || b < a) ? b : a;
}

struct unit_text probe_format_gbps(double gbps)
{
	struct unit_text text = {""};

	if (gbps >= 0)
		TEXT_FORMAT(text.text, "%sb/s", units_format_si(gbps * 1e9).text);
	return text;
}
