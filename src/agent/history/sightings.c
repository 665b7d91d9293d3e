#include "agent/history/sightings.h"

#include "base/hash.h"
#include "base/text.h"
#include "model/serial.h"
#include "source/gpu/gpu.h"
#include "source/gpu/summary.h"
#include "source/host/host.h"

/* A virtual function shows its card's serial number, and comes and goes at will. */
static bool is_card(const struct device *device)
{
	return device->role == ROLE_PHYSICAL && serial_is_real(device->serial);
}

/* A bond shows the cable of its first member, which changes when that one leaves the bond. */
static bool has_cable(const struct device *device, const struct port *port)
{
	const char *wire = port->member_count ? port->members[0].pci : "";

	return port->cable.present && serial_is_real(port->cable.serial) &&
	       (!wire[0] || text_equal(wire, device->pci));
}

/* One that has not answered repeats the names that it had before. */
static bool is_named(const struct gpu *gpu)
{
	return gpu->state == GPU_ANSWERED && serial_is_real(gpu->serial);
}

static json_t *flag(int64_t value)
{
	return value < 0 ? json_null() : json_boolean(value);
}

json_t *sighting_of_machine(const struct snapshot *snapshot)
{
	const struct host_reading *host = host_reading(snapshot);

	return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "hostname",
			 json_text(snapshot->hostname), "vendor", json_text(host->vendor), "serial",
			 json_text(host->serial), "bios", json_text(host->bios), "product",
			 json_text(snapshot->product), "uuid", json_text(snapshot->uuid), "kernel",
			 json_text(snapshot->kernel), "stack", json_text(snapshot->stack));
}

static json_t *sighting(const char *part, const char *subject, const char *slot, const char *serial,
			const char *const *keys_and_texts)
{
	json_t *seen =
		json_pack("{s:s, s:o, s:o, s:o}", "part", part, "subject", json_text(subject),
			  "slot", json_text(slot), "serial", json_text(serial));

	for (const char *const *key = keys_and_texts; *key; key += 2)
		seen = json_with(seen, key[0], json_text(key[1]));
	return seen;
}

static json_t *of_adapter(const struct device *device)
{
	return sighting("adapter", device->name, device->pci, device->serial,
			TEXTS("device", device->name, "model", device->model, "part_number",
			      device->part, "board", device->board, "firmware", device->firmware,
			      "driver", device->driver, "guid", device->guid));
}

static json_t *lanes(const struct cable_reading *readings)
{
	json_t *list = readings[0].known ? json_array() : json_null();
	int rc = 0;

	for (int lane = 0; lane < CABLE_MAX_LANES && readings[lane].known; lane++)
		rc |= json_array_append_new(list, json_real(readings[lane].value));
	return json_unless_failed(list, rc);
}

static json_t *of_cable(const struct device *device, const struct port *port)
{
	const struct cable *cable = &port->cable;
	json_t *seen = sighting(
		"cable", port->name, device->pci, cable->serial,
		TEXTS("device", device->name, "vendor", cable->vendor, "part_number", cable->part));

	seen = json_with(seen, "port", json_integer(port->number));
	seen = json_with(seen, "far_end", far_end_to_json(&port->far_end));
	seen = json_with(seen, "celsius",
			 cable->celsius.known ? json_real(cable->celsius.value) : json_null());
	seen = json_with(seen, "rx_milliwatts", lanes(cable->rx_milliwatts));
	return json_with(seen, "tx_milliwatts", lanes(cable->tx_milliwatts));
}

static json_t *of_gpu(const struct gpu *gpu, const char *driver)
{
	json_t *seen = sighting("gpu", gpu->pci, gpu->pci, gpu->serial,
				TEXTS("model", gpu->model, "part_number", gpu->part, "firmware",
				      gpu->vbios, "inforom", gpu->inforom, "driver", driver, "uuid",
				      gpu->uuid));

#define ADD(name) seen = json_with(seen, #name, json_count(gpu->name))
	ADD(index);
	ADD(module);
	ADD(ecc_corrected);
	ADD(ecc_uncorrected);
	ADD(ecc_corrected_lifetime);
	ADD(ecc_uncorrected_lifetime);
	ADD(rows_corrected);
	ADD(rows_uncorrected);
	ADD(pcie_replays);
#undef ADD
	seen = json_with(seen, "retired_pages", json_count(gpu_retired_pages(gpu)));
	seen = json_with(seen, "sram_threshold_exceeded", flag(gpu->sram_threshold_exceeded));
	seen = json_with(seen, "remap_pending", flag(gpu->remap_pending));
	return json_with(seen, "remap_failed", flag(gpu->remap_failed));
}

json_t *sightings_of_parts(const struct snapshot *snapshot)
{
	const struct gpu_reading *gpus = gpu_reading(snapshot);
	json_t *list = json_array();
	int rc = 0;

	for (size_t i = 0; i < snapshot->device_count; i++) {
		const struct device *device = &snapshot->devices[i];

		if (is_card(device))
			rc |= json_array_append_new(list, of_adapter(device));
		for (size_t k = 0; k < device->port_count; k++)
			if (has_cable(device, &device->ports[k]))
				rc |= json_array_append_new(list,
							    of_cable(device, &device->ports[k]));
	}
	for (size_t i = 0; i < gpus->count; i++)
		if (is_named(&gpus->gpus[i]))
			rc |= json_array_append_new(list, of_gpu(&gpus->gpus[i], gpus->driver));
	return json_unless_failed(list, rc);
}

static uint64_t digest(uint64_t hash, const char *const *texts)
{
	while (*texts)
		hash = hash64_byte(hash64_text(hash, *texts++), 0);
	return hash;
}

uint64_t sightings_digest(const struct snapshot *snapshot)
{
	const struct gpu_reading *gpus = gpu_reading(snapshot);
	uint64_t hash = digest(HASH64_START, TEXTS(snapshot->hostname, snapshot->stack,
						   host_reading(snapshot)->serial));

	for (size_t i = 0; i < snapshot->device_count; i++) {
		const struct device *device = &snapshot->devices[i];

		if (is_card(device))
			hash = digest(hash, TEXTS(device->name, device->pci, device->serial,
						  device->firmware));
		for (const struct port *port = device->ports;
		     port && port < device->ports + device->port_count; port++)
			if (has_cable(device, port))
				hash = digest(hash, TEXTS(port->name, port->cable.serial,
							  port->far_end.name, port->far_end.port));
	}
	for (const struct gpu *gpu = gpus->gpus; gpu && gpu < gpus->gpus + gpus->count; gpu++)
		if (is_named(gpu))
			hash = digest(hash, TEXTS(gpu->pci, gpu->serial, gpu->vbios, gpus->driver));
	return hash;
}
