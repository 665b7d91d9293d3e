#include "model/probe_json.h"

#include "base/text.h"
#include "model/finding.h"

#define LONGEST_LATENCY_US 1e9

static const char *const end_names[] = {
	[PATH_NOT_TESTED] = "not_tested",
	[PATH_MEASURED] = "measured",
	[PATH_BROKEN] = "broken",
	NULL,
};

json_t *probe_figure_to_json(double value)
{
	return value >= 0 ? json_real(value) : json_null();
}

int probe_figure_from_json(const json_t *object, const char *key, double most, double *value,
			   struct error *err)
{
	const json_t *member = json_object_get(object, key);

	if (!member || json_is_null(member))
		return 0;
	*value = json_number_value(member);
	if (!json_is_number(member) || *value < 0 || *value > most)
		return error_set(err, "%s: expected a number from 0 to %g, or null", key, most);
	return 0;
}

static void read_text(const json_t *object, const char *key, char *text, size_t size)
{
	text_copy(text, size, json_get_text(object, key));
	text_clean(text);
}

json_t *probe_port_to_json(const struct probe_port *port)
{
	/* clang-format off */
	return json_pack("{s:o, s:o, s:o, s:o, s:o, s:f, s:o, s:o}",
			 "port", json_text(port->name),
			 "fabric", json_text(port->fabric),
			 "rail", json_text(port->rail),
			 "far_end", far_end_to_json(&port->far_end),
			 "rate_gbps", probe_figure_to_json(port->rate_gbps),
			 "max_loss", port->max_loss,
			 "min_gbps", port->min_gbps > 0 ? json_real(port->min_gbps) : json_null(),
			 "skipped", json_text(port->skipped));
	/* clang-format on */
}

int probe_port_from_json(struct probe_port *port, const json_t *json, struct error *err)
{
	*port = (struct probe_port){.rate_gbps = UNKNOWN};
	read_text(json, "port", port->name, sizeof port->name);
	read_text(json, "fabric", port->fabric, sizeof port->fabric);
	read_text(json, "rail", port->rail, sizeof port->rail);
	read_text(json, "skipped", port->skipped, sizeof port->skipped);
	far_end_from_json(&port->far_end, json_object_get(json, "far_end"));
	if (!port->name[0])
		return error_set(err, "port: expected a name such as mlx5_0:1");
	if (probe_figure_from_json(json, "rate_gbps", PROBE_MOST_GBPS, &port->rate_gbps, err) < 0 ||
	    probe_figure_from_json(json, "max_loss", 1, &port->max_loss, err) < 0)
		return -1;
	return probe_figure_from_json(json, "min_gbps", PROBE_MOST_GBPS, &port->min_gbps, err);
}

json_t *probe_path_to_json(const struct probe_path *path)
{
	/* clang-format off */
	return json_pack("{s:s, s:o, s:o, s:o, s:o}",
			 "end", end_names[path->end],
			 "loss", probe_figure_to_json(path->loss),
			 "latency_us", probe_figure_to_json(path->latency_us),
			 "gbps", probe_figure_to_json(path->gbps),
			 "reason", json_text(path->reason));
	/* clang-format on */
}

int probe_path_from_json(struct probe_path *path, const json_t *json, struct error *err)
{
	int end = name_index(end_names, json_get_text(json, "end"));

	if (end < 0)
		return error_set(err, "end: expected not_tested, measured or broken");
	path->end = (enum path_end)end;
	path->loss = path->latency_us = path->gbps = UNKNOWN;
	read_text(json, "reason", path->reason, sizeof path->reason);
	if (probe_figure_from_json(json, "loss", 1, &path->loss, err) < 0 ||
	    probe_figure_from_json(json, "gbps", PROBE_MOST_GBPS, &path->gbps, err) < 0)
		return -1;
	if (end == PATH_MEASURED && path->loss < 0)
		return error_set(err, "loss: expected a number, since the path was measured");
	return probe_figure_from_json(json, "latency_us", LONGEST_LATENCY_US, &path->latency_us,
				      err);
}
