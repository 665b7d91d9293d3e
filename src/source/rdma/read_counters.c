/* A port's counters, whatever their names, and their rates. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "reader/values.h"
#include "source/rdma/read_ethtool.h"
#include "source/rdma/read_port.h"

enum { MOST_COUNTERS = 1024 };
/* Sooner than this after the last reading, a rate would be mostly rounding. */
enum { SHORTEST_INTERVAL = 20 };

static const char *const folders[] = {
	[FROM_COUNTERS] = "counters",
	[FROM_LEGACY] = "counters_ext",
	[FROM_HW_COUNTERS] = "hw_counters",
};

/* The new list, which takes over the values and descriptors of the port's old one. */
struct listing {
	struct counter *counters;
	struct kept *files;
	size_t count, file_count;
	size_t hint; /* where the next one probably was */
	bool failed;
};

void port_forget_counters(struct port *port, struct port_files *files, struct tree *tree)
{
	for (size_t i = 0; i < port->counter_count; i++)
		kept_close(&files->counters[i], tree);
	free(files->counters);
	free(port->counters);
	files->counters = NULL;
	port->counters = NULL;
	port->counter_count = 0;
}

static struct counter *find(struct counter *counters, size_t count, int source, const char *name,
			    size_t *hint)
{
	for (size_t step = 0; step < count; step++) {
		size_t i = (*hint + step) % count;

		if (counters[i].source == source && strcmp(counters[i].name, name) == 0) {
			*hint = i + 1;
			return &counters[i];
		}
	}
	return NULL;
}

/* Names are keys in JSON and labels in metrics, so the first source to have one keeps it. */
static bool is_taken(const struct listing *list, int source, const char *name)
{
	for (size_t i = 0; source != FROM_LEGACY && i < list->count; i++) {
		if (list->counters[i].source == source)
			break;
		if (strcmp(list->counters[i].name, name) == 0)
			return true;
	}
	return false;
}

static void add(struct listing *list, struct port *port, struct port_files *files, int source,
		const char *name)
{
	struct counter *old = find(port->counters, port->counter_count, source, name, &list->hint);
	struct counter fresh = {.rate = UNKNOWN, .source = (uint8_t)source}, *counter;
	struct kept *file;

	if (list->count == MOST_COUNTERS ||
	    (!old && (!value_text(name, strlen(name), fresh.name, sizeof fresh.name) ||
		      strcmp(fresh.name, name) != 0 || is_taken(list, source, name))))
		return;
	file = list->failed ? NULL : ARRAY_PUSH(list->files, list->file_count);
	counter = file ? ARRAY_PUSH(list->counters, list->count) : NULL;
	if ((list->failed = !counter))
		return;
	*counter = old ? *old : fresh;
	if (old) {
		*file = files->counters[old - port->counters];
		files->counters[old - port->counters] = (struct kept){0};
	}
}

static void list_counters(struct port *port, struct port_files *files, const struct folder *parent,
			  const struct statistics *statistics)
{
	struct listing list = {0};

	for (int source = 0; source < (int)COUNT(folders); source++) {
		struct strlist names = {0};
		struct folder folder;

		folder_enter(&folder, parent, folders[source]);
		folder_list(&folder, &names);
		for (size_t i = 0; i < names.count; i++)
			if (!text_equal(names.items[i], "lifespan")) /* a setting */
				add(&list, port, files, source, names.items[i]);
		folder_close(&folder);
		strlist_free(&names);
	}
	for (size_t i = 0; i < statistics->count; i++)
		add(&list, port, files, FROM_ETHTOOL, statistics->items[i].name);
	port_forget_counters(port, files, parent->reader->tree);
	port->counters = list.counters;
	port->counter_count = list.count;
	files->counters = list.files;
}

static void update(struct counter *counter, bool known, uint64_t value, int64_t elapsed)
{
	bool had_value = counter->known;
	uint64_t before = counter->value, growth;

	counter->known = known;
	counter->value = known ? value : 0;
	if (!had_value || !counter_growth(counter, before, &growth) || counter_saturated(counter))
		counter->rate = UNKNOWN;
	else if (elapsed >= SHORTEST_INTERVAL)
		counter->rate = (double)growth * SECOND / (double)elapsed;
}

static void read_source(struct port *port, struct port_files *files, const struct folder *parent,
			int source, int64_t elapsed)
{
	struct folder folder;

	folder_enter(&folder, parent, folders[source]);
	for (size_t i = 0; i < port->counter_count; i++) {
		struct counter *counter = &port->counters[i];
		uint64_t value = 0;
		char raw[32];
		ssize_t len;
		bool known;

		if (counter->source != source)
			continue;
		len = folder_bytes(&folder, counter->name, &files->counters[i], raw, sizeof raw);
		known = len > 0 && len < (ssize_t)sizeof raw &&
			value_counter(raw, (size_t)len, &value);
		update(counter, known, value, elapsed);
	}
	folder_close(&folder);
}

static void apply_statistics(struct port *port, const struct statistics *statistics,
			     int64_t elapsed)
{
	size_t hint = 0;

	for (size_t i = 0; i < port->counter_count; i++) {
		struct counter *counter = &port->counters[i];
		const struct counter *read;

		if (counter->source != FROM_ETHTOOL)
			continue;
		read = find(statistics->items, statistics->count, FROM_ETHTOOL, counter->name,
			    &hint);
		update(counter, read, read ? read->value : 0, elapsed);
	}
}

/* A bond's statistics are the sums over its members, and unknown unless every member answers. */
static void read_statistics(const struct port *port, struct reader *reader, struct statistics *sums)
{
	const char *wire;

	for (size_t i = 0; port->link_layer == LINK_ETHERNET && (wire = port_wire(port, i)); i++) {
		if (ethtool_statistics(reader, wire, sums) < 0) {
			sums->count = 0;
			return;
		}
	}
}

/* If the netdevs have changed, the new sums cannot be compared with the last ones. */
static void notice_new_wires(struct port *port, struct port_files *files)
{
	char wires[sizeof files->wires] = "";
	const char *wire;

	for (size_t i = 0; (wire = port_wire(port, i)); i++)
		TEXT_APPEND(wires, "%s ", wire);
	if (text_equal(wires, files->wires))
		return;
	TEXT_SET(files->wires, wires);
	apply_statistics(port, &(struct statistics){0}, 0);
}

void port_read_counters(struct port *port, struct port_files *files, const struct folder *device,
			bool list)
{
	int64_t now = clock_mono(), elapsed = now - port->counters_at;
	struct statistics statistics = {0};
	struct folder folder;

	port_folder(&folder, device, port);
	read_statistics(port, device->reader, &statistics);
	if (list || !port->counter_count)
		list_counters(port, files, &folder, &statistics);
	for (int source = 0; source < (int)COUNT(folders); source++)
		read_source(port, files, &folder, source, elapsed);
	notice_new_wires(port, files);
	apply_statistics(port, &statistics, elapsed);
	port->counters_at = now;
	free(statistics.items);
}
