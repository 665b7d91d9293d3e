/* Matches histories to parts, as cards are renamed, moved, replaced and reloaded. */
#include "inventory/history.h"

#include <string.h>

enum { MAX_PORT_HISTORIES = 4096, MOST_BRIDGES = 32 };
/* How long the history of a port that is gone is kept. */
#define LONG_ABSENCE (30 * DAY)
/* How long the findings of a port that is gone stay open, as during a driver reload. */
#define SHORT_ABSENCE (10 * MINUTE)

static const struct state_type *port_state_of(size_t source)
{
	return sources[source].rules->port_state;
}

static const struct state_type *function_state_of(size_t source)
{
	return sources[source].rules->function_state;
}

#define OWNER struct far_end
static const struct state_field far_end_fields[] = {
	{FIELD(TEXT, name)}, {FIELD(TEXT, id)}, {FIELD(TEXT, port)}, {0}};
#undef OWNER

#define OWNER struct port_history
static const struct state_field port_fields[] = {
	{FIELD(TEXT, device)},
	{FIELD(INT, number)},
	{FIELD(TEXT, pci)},
	{FIELD(TEXT, serial)},
	{FIELD(TEXT, guid)},
	{FIELD(TEXT, netdev)},
	{FIELD(TEXT, group)},
	{FIELD(STRUCT, far_end), far_end_fields},
	{FIELD(TEXT, jobs)},
	{FIELD(INT64, jobs_at)},
	{FIELD(INT64, seen_at)},
	{FIELD(BOOL, present)},
	{FIELD(UINT64, generation)},
	{FIELD(INT, member_count)},
	{FIELD(PER_SOURCE, states), .type_of = port_state_of},
	{0},
};
#undef OWNER

#define OWNER struct function_history
static const struct state_field function_fields[] = {
	{FIELD(TEXT, address)},
	{FIELD(TEXT, parent)},
	{FIELD(BOOL, is_gpu)},
	{FIELD(PER_SOURCE, states), .type_of = function_state_of},
	{0},
};
#undef OWNER

#define OWNER struct histories
static const struct state_field histories_fields[] = {
	{COUNTED(LIST, ports, port_count, port_fields)},
	{COUNTED(LIST, functions, function_count, function_fields)},
	{0},
};
#undef OWNER

const struct state_type histories_type = {sizeof(struct histories), histories_fields};

static bool both(const char *a, const char *b)
{
	return a[0] && b[0];
}

/* The "00.1" of an address, which a card keeps in any slot. */
static const char *function_of(const char *address)
{
	const char *colon = strrchr(address, ':');

	return colon ? colon + 1 : "";
}

/* Compares the most reliable identifier that both have. */
bool history_is_of(const struct port_history *history, const struct judged_port *judged)
{
	const struct device *device = judged->device;

	if (history->number != judged->port->number)
		return false;
	if (both(history->serial, device->serial))
		return text_equal(history->serial, device->serial) &&
		       text_equal(function_of(history->pci), function_of(device->pci));
	if (both(history->guid, device->guid))
		return text_equal(history->guid, device->guid);
	if (both(history->pci, device->pci))
		return text_equal(history->pci, device->pci);
	return text_equal(history->device, device->name);
}

/* The search starts at `*next`, just after the last hit, since the order seldom changes. */
static void claim(struct histories *histories, struct judged_port *judged, bool by_name,
		  size_t *next)
{
	for (size_t i = 0; !judged->history && i < histories->port_count; i++) {
		size_t index = (*next + i) % histories->port_count;
		struct port_history *history = &histories->ports[index];

		if (history->claimed ||
		    (by_name && !text_equal(history->device, judged->device->name)) ||
		    !history_is_of(history, judged))
			continue;
		history->claimed = true;
		judged->history = history;
		*next = index + 1;
	}
}

/*
 * Returns how many ports have no history. Ports that kept their names are matched first, in case
 * two cards show the same serial number.
 */
static size_t claim_all(struct evaluation *evaluation)
{
	struct histories *histories = histories_of(evaluation->memory);
	size_t next = 0, unmatched = 0;

	for (size_t i = 0; i < histories->port_count; i++)
		histories->ports[i].claimed = false;
	FOR_EACH_JUDGED_PORT (evaluation, judged) {
		judged->history = NULL;
		claim(histories, judged, true, &next);
	}
	FOR_EACH_JUDGED_PORT (evaluation, judged) {
		claim(histories, judged, false, &next);
		unmatched += !judged->history;
	}
	return unmatched;
}

static void remember(struct judge_memory *memory, char *text, size_t size, const char *seen)
{
	if (!seen[0] || text_equal(text, seen))
		return;
	text_copy(text, size, seen);
	memory->changed = true;
}

#define REMEMBER(memory, array, seen) remember((memory), (array), sizeof(array), (seen))

static void identify(struct judge_memory *memory, struct port_history *history,
		     const struct judged_port *judged)
{
	const struct far_end *far_end = &judged->port->far_end;

	history->number = judged->port->number;
	TEXT_SET(history->group, judged->group ? judged->group->name : "");
	REMEMBER(memory, history->device, judged->device->name);
	REMEMBER(memory, history->pci, judged->device->pci);
	REMEMBER(memory, history->serial, judged->device->serial);
	REMEMBER(memory, history->guid, judged->device->guid);
	REMEMBER(memory, history->netdev, judged->port->netdev);
	REMEMBER(memory, history->far_end.name, far_end->name);
	REMEMBER(memory, history->far_end.id, far_end->id);
	REMEMBER(memory, history->far_end.port, far_end->port);
}

static void add_port_histories(struct evaluation *evaluation)
{
	struct histories *histories = histories_of(evaluation->memory);

	FOR_EACH_JUDGED_PORT (evaluation, judged) {
		struct port_history fresh = {.seen_at = evaluation->memory->clock}, *history;

		if (judged->history || histories->port_count >= MAX_PORT_HISTORIES)
			continue;
		if (state_init(port_fields, &fresh) < 0 ||
		    !(history = ARRAY_PUSH(histories->ports, histories->port_count))) {
			state_free(port_fields, &fresh);
			evaluation->failed = true;
			break;
		}
		*history = fresh;
		identify(evaluation->memory, history, judged);
	}
	claim_all(evaluation); /* the array may have moved */
}

static bool has_other_counters(const struct port_history *history, const struct judged_port *judged)
{
	return !history->present || history->generation != judged->device->generation ||
	       history->member_count != (int)judged->port->member_count ||
	       (judged->port->netdev[0] && !text_equal(history->netdev, judged->port->netdev));
}

static void follow(struct judge_memory *memory, struct judged_port *judged)
{
	struct port_history *history = judged->history;

	if (!judged->dead && has_other_counters(history, judged)) {
		judged->restarted = true;
		history->generation = judged->device->generation;
		history->member_count = (int)judged->port->member_count;
		history->present = true;
		memory->changed = true;
	}
	identify(memory, history, judged);
	judged->previously_seen = history->seen_at;
	history->seen_at = memory->clock;
	if (judged->device->jobs[0]) {
		TEXT_SET(history->jobs, judged->device->jobs);
		history->jobs_at = memory->clock;
	}
}

static void forget_old_ports(struct judge_memory *memory)
{
	struct histories *histories = histories_of(memory);

	for (size_t i = histories->port_count; i--;) {
		struct port_history *history = &histories->ports[i];

		if (history->present || memory->clock - history->seen_at < LONG_ABSENCE)
			continue;
		state_free(port_fields, history);
		ARRAY_REMOVE(histories->ports, histories->port_count, i);
	}
}

static void follow_ports(struct evaluation *evaluation)
{
	struct judge_memory *memory = evaluation->memory;
	struct histories *histories = histories_of(memory);

	forget_old_ports(memory);
	if (claim_all(evaluation))
		add_port_histories(evaluation);
	FOR_EACH_JUDGED_PORT (evaluation, judged)
		if (judged->history)
			follow(memory, judged);
	for (size_t i = 0; i < histories->port_count; i++)
		if (!histories->ports[i].claimed && histories->ports[i].present) {
			histories->ports[i].present = false;
			memory->changed = true;
		}
}

/* The histories are in the snapshot's order unless the tree has changed, so start at that index. */
struct function_history *history_of_function(const struct evaluation *evaluation,
					     const struct pci_function *function)
{
	const struct histories *histories = histories_of(evaluation->memory);
	size_t start = (size_t)(function - evaluation->snapshot->pci);

	for (size_t i = 0; i < histories->function_count; i++) {
		struct function_history *history =
			&histories->functions[(start + i) % histories->function_count];

		if (text_equal(history->address, function->address))
			return history;
	}
	return NULL;
}

static struct function_history *add_function_history(struct histories *histories,
						     const struct pci_function *function)
{
	struct function_history fresh = {.is_gpu = function->kind == PCI_GPU}, *history;

	TEXT_SET(fresh.address, function->address);
	if (state_init(function_fields, &fresh) < 0 ||
	    !(history = ARRAY_PUSH(histories->functions, histories->function_count))) {
		state_free(function_fields, &fresh);
		return NULL;
	}
	*history = fresh;
	return history;
}

static void follow_function(struct evaluation *evaluation, const struct pci_function *function)
{
	const struct pci_function *parent = pci_parent(evaluation->snapshot, function);
	struct function_history *history = history_of_function(evaluation, function);

	if (!history &&
	    !(history = add_function_history(histories_of(evaluation->memory), function)))
		evaluation->failed = true;
	else if (parent && !history->parent[0])
		TEXT_SET(history->parent, parent->address);
}

void history_follow(struct evaluation *evaluation)
{
	/* Without the list of devices, every port would seem to be gone. */
	if (!evaluation->snapshot->unreadable[0])
		follow_ports(evaluation);
	for (size_t i = 0; i < evaluation->snapshot->pci_count; i++)
		follow_function(evaluation, &evaluation->snapshot->pci[i]);
}

void history_forget_functions(struct judge_memory *memory)
{
	struct histories *histories = histories_of(memory);

	while (histories->function_count)
		state_free(function_fields, &histories->functions[--histories->function_count]);
}

const struct port_history *history_of_absent(const struct judge_memory *memory, const char *name,
					     int port)
{
	const struct histories *histories = histories_of(memory);
	const struct port_history *last = NULL;

	for (size_t i = 0; i < histories->port_count; i++) {
		const struct port_history *history = &histories->ports[i];

		if (!history->claimed && (port == UNKNOWN || port == history->number) &&
		    (text_equal(history->device, name) || text_equal(history->pci, name)) &&
		    (!last || history->seen_at > last->seen_at))
			last = history;
	}
	return last;
}

/* Whether its name or slot is in use: by another card, or by itself now that it is not judged. */
static bool is_displaced(const struct snapshot *snapshot, const struct port_history *history)
{
	for (size_t i = 0; i < snapshot->device_count; i++) {
		const struct device *device = &snapshot->devices[i];

		if (device->port_count &&
		    (device->pci[0] && history->pci[0] ? text_equal(device->pci, history->pci)
						       : text_equal(device->name, history->device)))
			return true;
	}
	return false;
}

bool history_may_return(const struct evaluation *evaluation, const struct port_history *history)
{
	return evaluation->memory->clock - history->seen_at <= SHORT_ABSENCE &&
	       !is_displaced(evaluation->snapshot, history);
}

static bool was_behind(const struct histories *histories, const struct function_history *function,
		       const char *top)
{
	/* The limit ends a loop in a damaged memory. */
	for (int depth = 0; function && depth < MOST_BRIDGES; depth++) {
		const char *parent = function->parent;

		if (text_equal(function->address, top))
			return true;
		function = NULL;
		for (size_t i = 0; !function && i < histories->function_count; i++)
			if (text_equal(histories->functions[i].address, parent))
				function = &histories->functions[i];
	}
	return false;
}

struct vanished vanished_behind(const struct evaluation *evaluation, const char *address)
{
	const struct judge_memory *memory = evaluation->memory;
	const struct histories *histories = histories_of(memory);
	struct vanished gone = {0};

	for (size_t i = 0; i < histories->function_count; i++) {
		const struct function_history *function = &histories->functions[i];
		/* A driver may remove the RDMA device, while its function stays on the bus. */
		const struct port_history *port =
			history_of_absent(memory, function->address, UNKNOWN);
		const struct spec_group *group =
			port ? spec_group(evaluation->spec, port->group) : NULL;
		bool gpu =
			function->is_gpu && !snapshot_pci(evaluation->snapshot, function->address);

		if ((!gpu && !port) || !was_behind(histories, function, address))
			continue;
		gone.gpu |= gpu;
		gone.port |= port != NULL;
		if (group && (!gone.group || group->severity > gone.group->severity))
			gone.group = group;
	}
	return gone;
}
