/*
 * Reads the critical warning of each NVMe controller, which only its SMART log has. A sick drive
 * can take a minute to answer, so a helper process asks. It sends a part, "NAME BITS", for each
 * controller that answers. While it hangs on one, those after it are unknown.
 */
#include <fcntl.h>
#include <linux/nvme_ioctl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "source/host/read.h"

#define ALL_NAMESPACES 0xffffffff
#define SMART_TIMEOUT (2 * SECOND)
enum { GET_LOG_PAGE = 0x02, SMART_PAGE = 0x02, SMART_SIZE = 512 };

/* The command keeps the driver's timeout, since the driver resets a controller that misses it. */
static int ask_controller(const char *name)
{
	uint8_t log[SMART_SIZE] = {0};
	struct nvme_admin_cmd command = {
		.opcode = GET_LOG_PAGE,
		.nsid = ALL_NAMESPACES,
		.addr = (uintptr_t)log,
		.data_len = sizeof log,
		.cdw10 = (SMART_SIZE / 4 - 1) << 16 | SMART_PAGE,
	};
	char path[PATH_SIZE];
	int fd, status;

	/* Not under the root folder: a privileged pod has the host's devices in its own /dev. */
	TEXT_FORMAT(path, "/dev/%s", name);
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	status = fd < 0 ? -1 : ioctl(fd, NVME_IOCTL_ADMIN_CMD, &command);
	file_close(fd);
	return status == 0 ? log[0] : UNKNOWN;
}

int host_smart_helper(const struct helper *helper, struct error *err)
{
	char *names = strdup(helper->argument), *rest = names, part[NAME_SIZE + 8];

	if (!names)
		return error_no_memory(err);
	for (const char *name; (name = strsep(&rest, " ")) && name[0];) {
		int warning = ask_controller(name);

		if (warning != UNKNOWN && TEXT_FORMAT(part, "%s %d", name, warning))
			answer_send_part(helper->fd, part, strlen(part));
	}
	free(names);
	return 0;
}

static void take_part(struct host_reading *reading, char *part)
{
	const char *name = strsep(&part, " ");
	struct disk *disk = part ? host_disk(reading, name) : NULL;
	int64_t warning;

	if (disk && units_integer(part, 0, UINT8_MAX, &warning, NULL) == 0)
		disk->critical_warning = (int)warning;
}

int host_read_smart(struct host_reading *reading, struct reader *reader)
{
	struct helper_call call = {"nvme"};
	struct buf names = {0};
	int rc;

	if (reader->tree->live && geteuid() != 0)
		return 0;
	for (size_t i = 0; i < reading->disk_count; i++)
		if (text_equal(reading->disks[i].state, "live"))
			buf_printf(&names, "%s ", reading->disks[i].name);
	call.argument = buf_text(&names);
	if (names.len)
		reader_run_helpers(reader, &(struct helper_batch){"host", &call, 1, SMART_TIMEOUT});
	for (size_t i = 0; i < call.answer.count; i++)
		take_part(reading, call.answer.parts[i].data);
	answer_free(&call.answer);
	rc = names.failed ? -1 : 0;
	buf_free(&names);
	return rc;
}
