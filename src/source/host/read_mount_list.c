/*
 * Reads the mounts of process 1, since the agent's own differ from the host's in a sandbox or pod.
 *
 * The kernel formats each line as it is read, and containers can add thousands. The host's own
 * mounts are older, and so come first. After FIRST_LINES, the reading therefore goes on only while
 * a mount of the spec is still to be found. One that is missing is sought to the end of the list,
 * and then not again until the kernel says that the list has changed.
 */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/root.h"
#include "base/text.h"
#include "reader/tree.h"
#include "source/host/mountinfo.h"
#include "source/host/read_mounts.h"

enum {
	FIRST_LINES = 256,
	MOST_LINES = 1000000, /* ten times the kernel's default for fs.mount-max */
	MOST_BYTES = 256 << 20,
};

struct list_watch {
	int fd;		  /* of the list, or -1 */
	uint64_t version; /* grows whenever the list may have changed */
};

void *mounts_watch_open(void)
{
	struct list_watch *watch = malloc(sizeof *watch);

	if (watch)
		*watch = (struct list_watch){.fd = -1};
	return watch;
}

void mounts_watch_close(void *state)
{
	struct list_watch *watch = state;

	file_close(watch->fd);
	free(watch);
}

/* The kernel reports POLLPRI once after each mount or unmount. A plain file cannot tell. */
static uint64_t list_version(struct reader *reader)
{
	struct list_watch *watch = reader->state;

	if (watch->fd >= 0 && poll(&(struct pollfd){watch->fd, POLLPRI}, 1, 0) == 0)
		return watch->version;
	if (watch->fd < 0 && reader->tree->live)
		watch->fd = root_open_file(reader->tree->root, HOST_MOUNTINFO, O_RDONLY);
	return ++watch->version;
}

/* With hidepid, other users cannot see process 1. */
static FILE *open_list(struct reader *reader, struct error *err)
{
	int fd = root_open_file(reader->tree->root, HOST_MOUNTINFO, O_RDONLY);
	FILE *file = NULL;
	struct stat st;

	if (fd < 0)
		fd = root_open_file(reader->tree->root, "proc/self/mountinfo", O_RDONLY);
	if (fd >= 0 && fstat(fd, &st) == 0 && (!S_ISREG(st.st_mode) || st.st_size > MOST_BYTES))
		error_set(err,
			  "cannot read " HOST_MOUNTINFO ": expected a regular file of up to %d MiB",
			  MOST_BYTES >> 20);
	else if (fd < 0 || !(file = fdopen(fd, "r")))
		error_errno(err, "cannot read " HOST_MOUNTINFO);
	if (!file)
		file_close(fd);
	return file;
}

/* How many lines are needed to find the rest of the spec's mounts. SIZE_MAX if that is unknown. */
static size_t lines_needed(const struct mounts_reading *reading, uint64_t version)
{
	size_t needed = 0;

	for (size_t i = 0; i < reading->probe_count; i++) {
		const struct mount_probe *probe = &reading->probes[i];
		const struct mount *mount = mounts_find(reading, probe->name);

		if (probe->searched == version)
			needed = MAX(needed, probe->lines_needed);
		else if (!mount || mount_is_trigger(mount))
			return SIZE_MAX;
	}
	return needed;
}

static void note_search(struct mounts_reading *reading, uint64_t version, size_t last_kept)
{
	for (size_t i = 0; i < reading->probe_count; i++) {
		reading->probes[i].searched = version;
		reading->probes[i].lines_needed = last_kept;
	}
}

/* Returns as mountinfo_keep does. */
static int take_line(struct mounts_reading *reading, const char *line, bool others,
		     struct buf *copy)
{
	struct mount mount;

	buf_reset(copy);
	buf_puts(copy, line);
	if (copy->failed)
		return -1;
	return copy->len && mountinfo_parse(copy->data, &mount)
		       ? mountinfo_keep(reading, &mount, others)
		       : 0;
}

static int read_lines(struct mounts_reading *reading, FILE *file, uint64_t version, bool whole,
		      struct buf *lines, struct error *err)
{
	struct buf copy = {0};
	char *line = NULL;
	size_t size = 0, count = 0, last_kept = 0, needed = SIZE_MAX;
	int kept = 0;

	while (kept >= 0 && count <= MOST_LINES && getline(&line, &size, file) > 0) {
		kept = take_line(reading, line, count < FIRST_LINES, &copy);
		reading->partial |= ++count > FIRST_LINES;
		if (kept > 0) {
			buf_puts(lines, line);
			last_kept = count;
		}
		if (kept > 0 || count == 1)
			needed = lines_needed(reading, version);
		if (!whole && count > FIRST_LINES && count >= needed)
			break;
	}
	if (feof(file))
		note_search(reading, version, last_kept);
	free(line);
	buf_free(&copy);
	if (ferror(file))
		return error_errno(err, "cannot read " HOST_MOUNTINFO);
	if (count > MOST_LINES)
		return error_set(err, HOST_MOUNTINFO " has more lines than the limit of %d",
				 MOST_LINES);
	if (kept < 0)
		return error_no_memory(err);
	return reading->count ? 0 : error_set(err, HOST_MOUNTINFO " does not even list /");
}

int mounts_read_list(struct mounts_reading *reading, struct reader *reader, bool whole,
		     struct buf *lines, struct error *err)
{
	uint64_t version = list_version(reader);
	FILE *file;
	int rc;

	free(reading->mounts);
	reading->mounts = NULL;
	reading->count = 0;
	buf_reset(lines);
	reader_mark(reader, "", HOST_MOUNTINFO);
	if (!(file = open_list(reader, err)))
		return -1;
	rc = read_lines(reading, file, version, whole, lines, err);
	fclose(file);
	return rc;
}
