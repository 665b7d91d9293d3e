/* Where a port's and a netdev's files are. */
#include <string.h>

#include "base/text.h"
#include "inventory/read_units.h"
#include "source/rdma/read_port.h"

void port_folder(struct folder *folder, const struct folder *device, const struct port *port)
{
	char name[32] = "ports/";

	text_copy(name + strlen(name), 16, strrchr(port->name, ':') + 1);
	folder_enter(folder, device, name);
}

void netdev_folder(struct folder *folder, struct reader *reader, const char *netdev)
{
	char path[PATH_SIZE];

	TEXT_FORMAT(path, NETDEVS_FOLDER "/%s", netdev);
	folder_init(folder, reader, path);
}
