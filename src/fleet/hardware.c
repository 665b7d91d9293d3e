#include "fleet/hardware.h"

#include "base/text.h"
#include "model/finding.h"

static json_t *port_name(const json_t *port)
{
	char name[SUBJECT_SIZE];

	TEXT_FORMAT(name, "%s:%.0f", json_get_text(port, "device"), json_get_real(port, "port", 1));
	return json_text(name);
}

/* [["mlx5_0:1", "ACTIVE", 400], ...] */
static json_t *rails_of(const json_t *ports)
{
	json_t *rails = json_array();
	int rc = 0;

	for (size_t i = 0; i < json_array_size(ports); i++) {
		const json_t *port = json_array_get(ports, i);
		json_t *rate = json_object_get(port, "rate_gbps");

		if (json_is_false(json_object_get(port, "judged")))
			continue;
		rc |= json_array_append_new(rails,
					    json_pack("[o, o, O]", port_name(port),
						      json_text(json_get_text(port, "state")),
						      json_is_number(rate) ? rate : json_null()));
	}
	return json_unless_failed(rails, rc);
}

static json_t *text_at(const json_t *object, const char *key)
{
	return json_text(json_get_text(object, key));
}

/* [[name, the adapter's serial, the cable's serial, switch, the switch's port], ...] */
static json_t *ports_of(const json_t *ports)
{
	json_t *list = json_array();
	int rc = 0;

	for (size_t i = 0; i < json_array_size(ports); i++) {
		const json_t *port = json_array_get(ports, i);
		const json_t *far = json_object_get(port, "far_end");

		rc |= json_array_append_new(
			list,
			json_pack("[o, o, o, o, o]", port_name(port), text_at(port, "serial"),
				  text_at(json_object_get(port, "cable"), "serial"),
				  text_at(far, json_get_text(far, "switch")[0] ? "switch" : "id"),
				  text_at(far, "port")));
	}
	return json_unless_failed(list, rc);
}

/* [[PCI address, serial, UUID], ...] */
static json_t *gpus_of(const json_t *gpus)
{
	json_t *list = json_array();
	int rc = 0;

	for (size_t i = 0; i < json_array_size(gpus); i++) {
		const json_t *gpu = json_array_get(gpus, i);

		rc |= json_array_append_new(list, json_pack("[o, o, o]", text_at(gpu, "pci"),
							    text_at(gpu, "serial"),
							    text_at(gpu, "uuid")));
	}
	return json_unless_failed(list, rc);
}

json_t *hardware_of(const json_t *verdict)
{
	const json_t *ports = json_object_get(verdict, "ports");

	return json_pack("{s:o, s:o, s:o}", "rails", rails_of(ports), "ports", ports_of(ports),
			 "gpus", gpus_of(json_object_get(verdict, "gpus")));
}
