#include "source/rdma/read_port.h"

#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "reader/values.h"

/* Each of the two files is a query of the port. Returns whether the physical state has changed. */
static bool read_physical(struct port *port, struct port_files *files, struct folder *folder,
			  bool state_changed)
{
	int before = port->phys_state_id;
	char text[64];

	folder_text(folder, "phys_state", &files->phys_state, text, sizeof text);
	port->phys_state_id = value_state(text, port->phys_state, sizeof port->phys_state);
	/* Some drivers refuse the rate only while the link is down. */
	if (state_changed || port->phys_state_id != before)
		files->rate.turns_off = 0;
	folder_text(folder, "rate", &files->rate, text, sizeof text);
	port->sysfs_rate_gbps = value_rate(text);
	return port->phys_state_id != before;
}

/*
 * A link changes its physical state or its rate only by going down. That shows in `state`, or, if
 * it was brief, in the netdev's count of lost carriers; so a quiet poll is a single query.
 */
bool port_read_state(struct port *port, struct port_files *files, const struct folder *device,
		     bool whole)
{
	int64_t carrier_downs = port->carrier_downs;
	unsigned members_up = files->speed.members_up;
	int state = port->state_id;
	struct folder folder;
	char text[64];
	bool changed;

	port_folder(&folder, device, port);
	folder_text(&folder, "state", &files->state, text, sizeof text);
	port->state_id = value_state(text, port->state, sizeof port->state);
	netdev_read_state(port, files, device->reader);
	changed = port->state_id != state;
	if (whole || changed || files->unsettled || port->state_id == UNKNOWN ||
	    port->carrier_downs != carrier_downs)
		changed |= read_physical(port, files, &folder, changed);
	folder_close(&folder);
	/* The three files are not read in one instant, so they are read again after a change. */
	files->unsettled = changed && state != UNKNOWN;
	port_read_rate(port, files, device->reader, false);
	/* A bond stays up while a new setting toggles one of its members. */
	changed |= files->speed.members_up != members_up;
	/* A netdev that is gone has been renamed, or moved to a pod. */
	return changed || (carrier_downs != UNKNOWN && port->carrier_downs == UNKNOWN);
}

/* What an entry of the GID table is, in rising order of precedence. */
enum gid { GID_UNUSED, GID_OTHER, GID_UNREADABLE, GID_ROCE_V2 };

static enum gid read_gid(struct folder *gids, struct folder *types, const char *index)
{
	char text[64];

	if (!FOLDER_TEXT(types, index, text))
		return GID_UNUSED;
	if (!text_equal(text, "RoCE v2"))
		return GID_OTHER;
	if (!FOLDER_TEXT(gids, index, text) || !value_is_gid(text))
		return GID_UNREADABLE;
	return value_gid_is_routable(text) ? GID_ROCE_V2 : GID_OTHER;
}

static int has_roce_v2_gid(struct folder *gids, const struct folder *port)
{
	struct strlist indexes = {0};
	enum gid best = GID_UNUSED;
	struct folder types;

	folder_enter(&types, port, "gid_attrs/types");
	/*
	 * The table has up to 1,024 entries, and trying the usual indexes first saves listing it.
	 */
	if (read_gid(gids, &types, "3") == GID_ROCE_V2 ||
	    read_gid(gids, &types, "1") == GID_ROCE_V2)
		best = GID_ROCE_V2;
	else if (folder_list(&types, &indexes) < 0)
		best = GID_UNREADABLE;
	for (size_t i = 0; i < indexes.count && best != GID_ROCE_V2; i++) {
		enum gid gid = read_gid(gids, &types, indexes.items[i]);

		best = MAX(gid, best);
	}
	folder_close(&types);
	strlist_free(&indexes);
	return best == GID_ROCE_V2 ? 1 : best == GID_OTHER ? 0 : UNKNOWN;
}

/* iWARP also runs on Ethernet, and has no use for RoCE's GIDs. */
static bool is_iwarp(const struct folder *device)
{
	struct folder folder;
	char text[32];

	folder_enter(&folder, device, ".");
	FOLDER_TEXT(&folder, "node_type", text);
	folder_close(&folder);
	return text_ends(text, "RNIC");
}

void port_read_config(struct port *port, struct port_files *files, const struct folder *device)
{
	struct folder folder, gids;
	char text[64];

	port_folder(&folder, device, port);
	folder_enter(&gids, &folder, "gids");
	FOLDER_TEXT(&folder, "link_layer", text);
	port->link_layer = value_link_layer(text);
	FOLDER_TEXT(&gids, "0", text);
	value_guid(text, port->guid);
	port->lid = port->roce_v2_gid = UNKNOWN;
	if (port->link_layer == LINK_INFINIBAND)
		port->lid = (int)folder_number(&folder, "lid", NULL, INT32_MAX);
	else if (port->link_layer == LINK_ETHERNET && port_is_up(port) != 0 && !is_iwarp(device))
		port->roce_v2_gid = has_roce_v2_gid(&gids, &folder);
	folder_close(&gids);
	folder_close(&folder);
	netdev_find(port, files, device);
	netdev_read_config(port, files, device->reader);
	netdev_place_in_bond(port, files, device);
	port_read_rate(port, files, device->reader, true);
}

void port_files_close(struct port *port, struct port_files *files, struct tree *tree)
{
	kept_close(&files->state, tree);
	kept_close(&files->phys_state, tree);
	kept_close(&files->rate, tree);
	kept_close(&files->carrier_downs, tree);
	port_forget_counters(port, files, tree);
}
