#include "tests/campaign/rig.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "source/source.h"

static const char *const counter_names[RIG_COUNTERS] = {
	"excessive_buffer_overrun_errors",
	"link_downed",
	"link_error_recovery",
	"local_link_integrity_errors",
	"port_rcv_data",
	"port_rcv_errors",
	"port_xmit_discards",
	"port_xmit_wait",
	"symbol_error",
	"local_ack_timeout_err",
	"rnr_nak_retry_err",
	"link_down_events_phy",
	"rx_corrected_bits_phy",
	"rx_crc_errors_phy",
	"rx_prio3_pause_duration",
	"tx_pause_storm_error_events",
};
enum { FIRST_HW_COUNTER = 9, FIRST_ETHTOOL = 11 };

static void require(bool done, const char *what)
{
	if (done)
		return;
	fprintf(stderr, "rig: %s\n", what);
	abort();
}

static int add_function(struct rig *rig, int *count, int parent, enum pci_kind kind, int bus,
			const char *rest)
{
	struct pci_function *function = &rig->node.pci[*count];
	char address[PCI_SIZE];

	TEXT_FORMAT(address, "0000:%02x:%s", bus, rest);
	pci_function_init(function, address, kind);
	TEXT_FORMAT(function->bus, "pci0000:%02x", bus & 0xf0);
	function->parent = parent;
	function->link_end = text_starts(rest, "00.");
	function->speed = function->max_speed = (bus & 0xf) == 5 ? 16 : 32;
	function->width = function->max_width = 16;
	function->max_read_request = 4096;
	function->ats = false;
	function->acs_redirect = parent == UNKNOWN;
	memset(function->aer, 0, sizeof function->aer);
	return (*count)++;
}

static void add_rail(struct rig *rig, int *count, int bus)
{
	int root = add_function(rig, count, UNKNOWN, PCI_BRIDGE, bus, "01.0");
	int top = add_function(rig, count, root, PCI_BRIDGE, bus + 1, "00.0");
	int to_gpu = add_function(rig, count, top, PCI_BRIDGE, bus + 2, "01.0");
	int to_adapter = add_function(rig, count, top, PCI_BRIDGE, bus + 2, "02.0");
	int to_storage =
		bus == 0x10 ? add_function(rig, count, top, PCI_BRIDGE, bus + 2, "03.0") : 0;

	add_function(rig, count, to_gpu, PCI_GPU, bus + 3, "00.0");
	add_function(rig, count, to_adapter, PCI_ADAPTER, bus + 4, "00.0");
	if (to_storage) {
		add_function(rig, count, to_storage, PCI_ADAPTER, bus + 5, "00.0");
		add_function(rig, count, to_storage, PCI_ADAPTER, bus + 5, "00.1");
	}
}

static void add_port(struct rig *rig, int index)
{
	struct port *port = &rig->node.ports[index];

	port_init(port, rig->node.devices[index].name, 1);
	TEXT_FORMAT(port->netdev, "eth%d", index);
	port->link_layer = LINK_ETHERNET;
	port->rate_gbps = index < RIG_RAILS ? 400 : 100;
	port->mtu = 9000;
	port->carrier_downs = 0;
	port->cable.present = true;
	port->roce_v2_gid = true;
	port->pfc = port->ecn = 1 << 3;
	for (int i = 0; i < RIG_COUNTERS; i++) {
		struct counter *counter = &rig->node.counters[index][i];

		TEXT_SET(counter->name, counter_names[i]);
		counter->known = true;
		counter->source = i < FIRST_HW_COUNTER ? FROM_COUNTERS
				  : i < FIRST_ETHTOOL  ? FROM_HW_COUNTERS
						       : FROM_ETHTOOL;
	}
	rig_link(rig, index, index != RIG_TWIN);
}

static void add_device(struct rig *rig, int index)
{
	struct device *device = &rig->node.devices[index];
	char name[NAME_SIZE];

	TEXT_FORMAT(name, "mlx5_%d", index);
	device_init(device, name);
	if (index < RIG_RAILS)
		TEXT_FORMAT(device->pci, "0000:%d4:00.0", index + 1);
	else
		TEXT_FORMAT(device->pci, "0000:15:00.%d", index - RIG_STORAGE);
	TEXT_FORMAT(device->serial, "SN%d", index < RIG_RAILS ? index : RIG_STORAGE);
	TEXT_SET(device->firmware, "28.41.1000");
	device->role = index == RIG_VIRTUAL ? ROLE_VIRTUAL : ROLE_PHYSICAL;
	add_port(rig, index);
}

struct rig *rig_create(const char *spec)
{
	struct rig *rig = calloc(1, sizeof *rig);
	int functions = 0;

	require(rig, "no memory");
	for (int rail = 1; rail <= RIG_RAILS; rail++)
		add_rail(rig, &functions, rail << 4);
	for (int i = 0; i < RIG_DEVICES; i++)
		add_device(rig, i);
	rig->device_gone[RIG_VIRTUAL] = true;
	rig->modules[0] = (struct module){"mlx5_core", true, "24.10-1.1.4"};
	rig->modules[1] = (struct module){"nvidia_peermem", true, "550.90"};
	snapshot_init(&rig->snapshot);
	rig->snapshot.pci_listed = true;
	rig->now = (struct instant){DAY, 20000 * DAY};
	rig->memory = judge_memory_create();
	rig->stored = judge_memory_create();
	require(rig->memory && rig->stored, "no memory");
	rig_set_spec(rig, spec);
	return rig;
}

void rig_destroy(struct rig *rig)
{
	if (!rig)
		return;
	spec_destroy(rig->spec);
	judge_memory_destroy(rig->memory);
	judge_memory_destroy(rig->stored);
	judgement_free(&rig->judgement);
	free(rig);
}

void rig_set_spec(struct rig *rig, const char *spec)
{
	struct error err = {""};

	spec_destroy(rig->spec);
	rig->spec = spec ? spec_parse(spec, "spec", &err) : NULL;
	require(rig->spec || !spec, err.text);
}

struct pci_function *rig_pci(struct rig *rig, const char *address)
{
	struct pci_function *function = rig->node.pci;

	while (!text_ends(function->address, address))
		require(++function < rig->node.pci + RIG_FUNCTIONS, address);
	return function;
}

struct counter *rig_counter(struct rig *rig, int device, const char *name)
{
	struct counter *counter = rig->node.counters[device];

	while (!text_equal(counter->name, name))
		require(++counter < rig->node.counters[device] + RIG_COUNTERS, name);
	return counter;
}

void rig_count(struct rig *rig, int device, const char *name, uint64_t more)
{
	struct counter *counter = rig_counter(rig, device, name);
	struct counter full = *counter;

	for (unsigned bits = 4; bits <= 16; bits *= 2) {
		full.value = (UINT64_C(1) << bits) - 1;
		if (counter_saturated(&full) && counter->value + more > full.value)
			more = full.value - counter->value;
	}
	counter->value += more;
}

void rig_link(struct rig *rig, int device, bool up)
{
	struct port *port = &rig->node.ports[device];

	if (!up && port_is_up(port) == true) {
		port->carrier_downs += port->carrier_downs != UNKNOWN;
		rig_count(rig, device, "link_downed", 1);
		rig_count(rig, device, "link_down_events_phy", 1);
	}
	TEXT_SET(port->state, up ? "ACTIVE" : "DOWN");
	TEXT_SET(port->phys_state, up ? "LinkUp" : "Polling");
	port->state_id = up ? 4 : 1;
	port->phys_state_id = up ? 5 : 2;
	port->netdev_stays_up = false;
}

void rig_carrier_off(struct rig *rig, int device)
{
	struct port *port = &rig->node.ports[device];

	port->state_id = 1;
	port->phys_state_id = 3;
	port->netdev_stays_up = true;
}

void rig_reload(struct rig *rig, int device)
{
	rig->node.devices[device].generation = ++rig->generations;
	if (rig->node.ports[device].carrier_downs != UNKNOWN)
		rig->node.ports[device].carrier_downs = 0;
	for (int i = 0; i < RIG_COUNTERS; i++)
		rig->node.counters[device][i].value = 0;
	rig->node.ports[device].counters_at = 0;
}

void rig_log(struct rig *rig, const char *format, ...)
{
	struct kernel_record *record;
	va_list arguments;

	if (rig->record_count == RIG_RECORDS) {
		ARRAY_REMOVE(rig->records, rig->record_count, 0);
		rig->records_read -= rig->records_read > 0;
	}
	record = &rig->records[rig->record_count++];
	*record = (struct kernel_record){.sequence = rig->next_sequence++};
	va_start(arguments, format);
	vsnprintf(record->text, sizeof record->text, format, arguments);
	va_end(arguments);
}

void rig_remove(struct rig *rig, const char *address)
{
	rig->function_gone[rig_pci(rig, address) - rig->node.pci] = true;
	for (int i = 0; i < RIG_DEVICES; i++)
		rig->device_gone[i] |= text_ends(rig->node.devices[i].pci, address);
}

static void read_device(struct rig *rig, int index)
{
	struct device *device = &rig->read.devices[rig->snapshot.device_count++];
	struct port *port = &rig->node.ports[index];

	*device = rig->node.devices[index];
	device->ports = &rig->read.ports[index];
	device->port_count = 1;
	if (device->hung_file[0] && device->ports->name[0])
		return;
	if (!port->counters_at || rig->now.mono - port->counters_at >= rig->counters_every) {
		memcpy(rig->read.counters[index], rig->node.counters[index],
		       sizeof rig->read.counters[index]);
		port->counters_at = rig->now.mono;
	}
	*device->ports = *port;
	device->ports->counters = rig->read.counters[index];
	device->ports->counter_count = RIG_COUNTERS;
}

static void read_pci(struct rig *rig)
{
	int64_t last = rig->read.pci[0].read_at;
	int places[RIG_FUNCTIONS];

	if (!last || rig->now.mono - last >= rig->pcie_every)
		for (int i = 0; i < RIG_FUNCTIONS; i++) {
			rig->read.pci[i] = rig->node.pci[i];
			rig->read.pci[i].read_at = rig->now.mono;
		}
	rig->snapshot.pci_count = 0;
	for (int i = 0; i < RIG_FUNCTIONS; i++) {
		struct pci_function *function = &rig->listed[rig->snapshot.pci_count];

		if (rig->function_gone[i])
			continue;
		places[i] = (int)rig->snapshot.pci_count++;
		*function = rig->read.pci[i];
		if (function->parent != UNKNOWN)
			function->parent = places[function->parent];
	}
}

/* A source that the rig does not play finds no hardware, so a new source needs no change here. */
static void read_empty_sources(struct snapshot *snapshot)
{
	static void *empty[SOURCE_COUNT];

	FOR_EACH_SOURCE (source) {
		if (!source->reader->read)
			continue;
		if (!empty[source->id])
			empty[source->id] = calloc(1, source->reader->size);
		require(empty[source->id] != NULL, "no memory");
		snapshot->readings[source->id].values = empty[source->id];
	}
}

static void read_and_judge(struct rig *rig, struct judge_memory *memory)
{
	struct snapshot *snapshot = &rig->snapshot;
	struct kernel_log log = {rig->records + rig->records_read,
				 rig->record_count - rig->records_read};
	struct judge_input input = {snapshot, rig->spec,	rig->spec_error,
				    &log,     rig->maintenance, rig->now};

	snapshot->device_count = 0;
	for (int i = 0; i < RIG_DEVICES; i++)
		if (!rig->device_gone[i])
			read_device(rig, i);
	read_pci(rig);
	snapshot->devices = rig->read.devices;
	snapshot->pci = rig->listed;
	rig->kmod = (struct kmod_reading){rig->modules, COUNT(rig->modules)};
	read_empty_sources(snapshot);
	snapshot->readings[SOURCE_KMOD].values = &rig->kmod;
	FOR_EACH_SOURCE (source)
		if (rig->readings[source->id])
			snapshot->readings[source->id].values = rig->readings[source->id];
	snapshot->uptime = rig->now.mono;
	TEXT_FORMAT(snapshot->boot_id, "boot-%llu", (unsigned long long)rig->boots);
	judgement_free(&rig->judgement);
	require(judge(&input, memory, &rig->judgement, NULL) == 0, "no memory");
}

void rig_oneshot(struct rig *rig)
{
	read_and_judge(rig, NULL);
}

void rig_sweep(struct rig *rig, int64_t after)
{
	rig->now.mono += after;
	rig->now.wall += after;
	read_and_judge(rig, rig->memory);
	rig->records_read = rig->record_count;
	rig->raised += (unsigned)rig->judgement.raised.count;
	rig->cleared += (unsigned)rig->judgement.cleared.count;
	if (!judge_memory_changed(rig->memory))
		return;
	judge_memory_destroy(rig->stored);
	rig->stored = judge_memory_copy(rig->memory);
	require(rig->stored, "no memory");
	judge_memory_stored(rig->memory);
	rig->stores++;
}

void rig_wait(struct rig *rig, int64_t duration)
{
	for (; duration > 0; duration -= 10 * SECOND)
		rig_sweep(rig, duration < 10 * SECOND ? duration : 10 * SECOND);
}

void rig_restart(struct rig *rig)
{
	json_t *json = judge_memory_to_json(rig->stored);
	struct error err = {"no memory"};
	struct buf text = {0};

	buf_json(&text, json);
	json_decref(json);
	json = json_parse(buf_text(&text), text.len, &err);
	judge_memory_destroy(rig->memory);
	rig->memory = json ? judge_memory_from_json(json, &err) : NULL;
	require(rig->memory, err.text);
	json_decref(json);
	buf_free(&text);
	rig->records_read = 0;
	rig->read.pci[0].read_at = 0;
	for (int i = 0; i < RIG_DEVICES; i++)
		rig->node.ports[i].counters_at = 0;
}

void rig_reboot(struct rig *rig, int64_t downtime)
{
	rig->boots++;
	rig->now = (struct instant){30 * SECOND, rig->now.wall + downtime};
	rig->record_count = rig->next_sequence = 0;
	for (int i = 0; i < RIG_DEVICES; i++)
		rig_reload(rig, i);
	for (int i = 0; i < RIG_FUNCTIONS; i++)
		memset(rig->node.pci[i].aer, 0, sizeof rig->node.pci[i].aer);
	rig_restart(rig);
}

const char *rig_findings(struct rig *rig)
{
	const struct findings *findings = &rig->judgement.findings;

	rig->text[0] = '\0';
	for (size_t i = 0; i < findings->count; i++)
		TEXT_APPEND(rig->text, "%s%s %s %s", i ? "; " : "",
			    severity_names[findings->items[i].severity],
			    findings->items[i].code->name, findings->items[i].subject);
	return rig->text;
}
