/*
 * Which InfiniBand ports each node has: lines of a node's name and its port GUIDs, as `ripstop
 * lease guids` prints them. Pure; start it as {0}. Any thread, one at a time for each map.
 */
#ifndef RIPSTOP_LEASE_GUIDS_H
#define RIPSTOP_LEASE_GUIDS_H

#include "base/strlist.h"

#define GUIDS_LIMIT ((size_t)64 << 20) /* bytes of the file */

struct guid_entry {
	char *node;
	uint64_t guid; /* 0 only says that the node is listed */
};

struct guid_map {
	struct guid_entry *entries; /* by node, then GUID */
	size_t count;
	struct error warning; /* about the first line that looks like a mistake; or empty */
};

/* `file` is for messages. The caller frees the map whatever the result. */
int guids_parse(const char *text, const char *file, struct guid_map *map, struct error *err);
void guids_free(struct guid_map *map);

struct port_list {
	uint64_t *guids;
	size_t count;
	struct strlist unlisted; /* nodes that the map lacks */
};

/* The ports of a host list, which may be NULL. The caller frees them whatever the result. */
int guids_find(const struct guid_map *map, const char *nodes, struct port_list *ports,
	       struct error *err);
void port_list_free(struct port_list *ports);

#endif
