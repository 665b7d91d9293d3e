#include "inventory/read_capacity.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/array.h"
#include "base/file.h"
#include "base/root.h"
#include "base/text.h"
#include "base/units.h"
#include "inventory/read_units.h"

#define ONLINE "sys/devices/system/cpu/online"
#define FILE_LIMIT ((size_t)16 << 20)

enum { MOST_CPUS = 1 << 20 };

static int read_text(const char *root, const char *path, struct buf *text, struct error *err)
{
	int fd = root_open(root ? root : "/", err);
	int rc = fd < 0 ? -1 : root_read(fd, path, FILE_LIMIT, text, err);

	file_close(fd);
	return rc;
}

static int64_t parse_memory(char *text)
{
	int64_t bytes = 0;
	char *line;

	while ((line = strsep(&text, "\n")))
		if (text_starts(line, "MemTotal:") && text_ends(text_trim(line), "kB") &&
		    units_size(text_trim(strchr(line, ':') + 1), &bytes, NULL) == 0)
			break;
	return bytes;
}

int64_t capacity_memory(const char *root, struct error *err)
{
	struct buf text = {0};
	int64_t bytes = read_text(root, "proc/meminfo", &text, err);

	if (bytes == 0 && (bytes = parse_memory(text.data)) <= 0)
		bytes = error_set(err, "proc/meminfo has no line such as 'MemTotal: 1024 kB'");
	buf_free(&text);
	return bytes < 0 ? error_prefix(err, "the node's memory is unknown") : bytes;
}

/* "0-63,128-191"; 0 if it is anything else. */
static int64_t count_ranges(char *text)
{
	int64_t count = 0, first, last;
	char *range;

	while ((range = strsep(&text, ","))) {
		const char *start = text_trim(strsep(&range, "-"));

		if (units_integer(start, 0, MOST_CPUS, &first, NULL) < 0 ||
		    units_integer(range ? text_trim(range) : start, first, MOST_CPUS, &last, NULL) <
			    0)
			return 0;
		count += last - first + 1;
	}
	return count;
}

static int64_t count_processors(char *text)
{
	int64_t count = 0;
	char *line;

	while ((line = strsep(&text, "\n")))
		count += text_starts(line, "processor\t") || text_starts(line, "processor ");
	return count;
}

static int64_t count_statistics(char *text)
{
	int64_t count = 0;
	char *line;

	while ((line = strsep(&text, "\n")))
		count += text_starts(line, "cpu") && isdigit((unsigned char)line[3]);
	return count;
}

int64_t capacity_cpus(const char *root, struct error *err)
{
	static const struct {
		const char *path;
		int64_t (*count)(char *text);
	} kinds[] = {
		{ONLINE, count_ranges},
		{"proc/cpuinfo", count_processors},
		{"proc/stat", count_statistics},
	};

	for (size_t i = 0; i < COUNT(kinds); i++) {
		struct buf text = {0};
		int64_t count = 0;

		if (read_text(root, kinds[i].path, &text, NULL) == 0)
			count = kinds[i].count(text.data);
		buf_free(&text);
		if (count > 0)
			return count;
	}
	return error_set(err, "the node's CPUs are unknown: none of " ONLINE
			      ", proc/cpuinfo and proc/stat lists any");
}

static int add_device(int root, const char *name, struct snapshot *snapshot)
{
	struct device *device = ARRAY_PUSH(snapshot->devices, snapshot->device_count);
	struct strlist numbers = {0};
	char path[320];
	int rc = 0;

	if (!device)
		return -1;
	device_init(device, name);
	TEXT_FORMAT(path, DEVICES_FOLDER "/%s/ports", name);
	if (root_list(root, path, &numbers) < 0 && errno == ENOMEM)
		rc = -1;
	for (size_t i = 0; rc == 0 && i < numbers.count; i++) {
		struct port *port;
		int64_t number;

		if (units_integer(numbers.items[i], 0, 255, &number, NULL) < 0)
			continue;
		if ((port = ARRAY_PUSH(device->ports, device->port_count)))
			port_init(port, name, (int)number);
		else
			rc = -1;
	}
	strlist_free(&numbers);
	return rc;
}

int capacity_ports(const char *root, struct snapshot *snapshot, struct error *err)
{
	int fd = root_open(root ? root : "/", err), rc = 0;
	struct strlist names = {0};

	if (fd < 0)
		return -1;
	if (root_list(fd, DEVICES_FOLDER, &names) < 0 && errno != ENOENT)
		rc = error_errno(err, "cannot list " DEVICES_FOLDER);
	for (size_t i = 0; rc == 0 && i < names.count; i++)
		if (add_device(fd, names.items[i], snapshot) < 0)
			rc = error_no_memory(err);
	strlist_free(&names);
	file_close(fd);
	return rc;
}
