/*
 * A hostile rank's segment, read while the rank runs and after its end. The input is a series of
 * writes: a byte that chooses the area, two for the offset in it, one for the length, and the data.
 */
#include <assert.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/array.h"
#include "ripstop_segment.h"
#include "trace/evidence.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define OWNER 1000

static void write_segment(int fd, const uint8_t *data, size_t size)
{
	static const size_t areas[] = {
		offsetof(struct segment, header),
		offsetof(struct segment, stacks[1]),
		offsetof(struct segment, exception[1]),
		offsetof(struct segment, groups[0]),
		offsetof(struct segment, groups[SEGMENT_GROUPS - 1]),
	};

	(void)!pwrite(fd, &(uint32_t){SEGMENT_MAGIC}, sizeof(uint32_t), 0);
	for (size_t at = 0; at + 4 <= size; at += 4 + data[at + 3]) {
		size_t area = data[at] % (COUNT(areas) + 1),
		       offset = data[at + 1] << 8 | data[at + 2];

		if (area == COUNT(areas))
			(void)!ftruncate(fd, (off_t)offset * 2);
		else
			(void)!pwrite(fd, data + at + 4, MIN(data[at + 3], size - at - 4),
				      (off_t)(areas[area] + offset));
	}
}

static void check_evidence(const struct trace_store *store, int64_t reader)
{
	struct trace_list list;
	struct buf text = {0};
	int rc = trace_store_list(store, "job", &list);
	bool fitted;
	json_t *json;

	buf_puts(&text, "{\"version\":1");
	fitted = trace_write_evidence(&list, (struct trace_reader){.uid = reader}, &text);
	buf_putc(&text, '}');
	json = json_parse(text.data, text.len, NULL);
	assert(rc == 0 && fitted && !text.failed && json);
	assert(reader == OWNER || !json_array_size(json_object_get(json, "frames")));
	json_decref(json);
	buf_free(&text);
	free(list.items);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct trace_owner owner = {1, OWNER, 1, "job", ""};
	char folder[] = "/tmp/rs-fuzz-XXXXXX";
	struct trace_store store = {0};
	int fd;

	if (!mkdtemp(folder) || (store.folder = open(folder, O_RDONLY | O_CLOEXEC)) < 0 ||
	    (fd = trace_store_open(&store, &owner, DAY)) < 0)
		abort();
	write_segment(fd, data, size);
	check_evidence(&store, OWNER);
	if (trace_store_end(&store, 1, &(struct trace_watch){"ended"},
			    &(struct trace_end){30000 * DAY, -1}) < 0)
		abort();
	check_evidence(&store, OWNER);
	check_evidence(&store, OWNER + 1);
	trace_store_expire(&store, INT64_MAX);
	trace_store_free(&store);
	close(fd);
	close(store.folder);
	if (rmdir(folder) < 0)
		abort();
	return 0;
}
