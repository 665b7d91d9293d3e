/*
 * sysfs hides the RDMA devices and netdevs of other network namespaces, but they leave traces that
 * need neither root nor setns:
 *
 * - The link count of FUNCTION/infiniband and FUNCTION/net is two more than the number of their
 *   subfolders, hidden ones included, as tests/guest/test_busy.py shows.
 * - The class infiniband_verbs belongs to no namespace, and its `ibdev` names the device
 *   (drivers/infiniband/core/uverbs_main.c).
 * - A GID names its netdev wherever that is (print_ndev in drivers/infiniband/core/sysfs.c), while
 *   netlink names it only to its own namespace (fill_port_info in nldev.c).
 *
 * A device whose firmware has crashed is unregistered, and leaves none of them.
 */
#include "inventory/read_namespaces.h"

#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "base/units.h"
#include "inventory/read_units.h"
#include "reader/values.h"

static int ask_hidden(void *arg, struct buf *out)
{
	struct folder *folder = arg;
	struct stat before, after;
	struct strlist names = {0};
	long hidden = 0;

	/* A device that comes or goes during the listing must not count as hidden. */
	if (fstat(folder_fd(folder), &before) == 0 && folder_list(folder, &names) == 0 &&
	    fstat(folder_fd(folder), &after) == 0 && before.st_nlink == after.st_nlink)
		hidden = (long)after.st_nlink - 2 - (long)names.count;
	strlist_free(&names);
	buf_printf(out, "%ld\n", hidden > 0 ? hidden : 0);
	return 0;
}

struct children namespaces_count(const struct folder *function, const char *class,
				 const char *owner)
{
	struct strlist names = {0};
	struct buf answer = {0};
	struct folder own, all;
	int64_t elsewhere = UNKNOWN;
	char path[PATH_SIZE];
	int here = 0;

	TEXT_FORMAT(path, "sys/class/%s", class);
	folder_init(&all, function->reader, path);
	folder_enter(&own, function, class);
	folder_list(&own, &names);
	for (size_t i = 0; i < names.count; i++)
		here += folder_has(&own, names.items[i]) && folder_has(&all, names.items[i]);
	TEXT_FORMAT(path, "%s/%s_elsewhere", owner, class);
	if (reader_probe(function->reader, path, ask_hidden, &own, &answer) == 0)
		units_integer(buf_text(&answer), 0, INT32_MAX, &elsewhere, NULL);
	folder_close(&own);
	folder_close(&all);
	strlist_free(&names);
	buf_free(&answer);
	return (struct children){here, (int)elsewhere};
}

void namespaces_device_name(const struct folder *function, char name[NAME_SIZE])
{
	struct strlist names = {0};
	struct folder all, verbs;

	name[0] = '\0';
	folder_enter(&all, function, "infiniband_verbs");
	folder_list(&all, &names);
	for (size_t i = 0; i < names.count && !name[0]; i++) {
		folder_enter(&verbs, &all, names.items[i]);
		folder_text(&verbs, "ibdev", NULL, name, NAME_SIZE);
		folder_close(&verbs);
	}
	folder_close(&all);
	strlist_free(&names);
}
