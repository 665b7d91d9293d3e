/*
 * An accepted partitions file keeps the administrator's bytes, and a second rewrite changes
 * nothing.
 */
#include <assert.h>
#include <string.h>

#include "lease/partitions.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool rewrite(const struct buf *text, struct buf *out)
{
	struct lease lease = {"owner", &(struct lease_key){0x100}, 1, "n1"};
	struct guid_map map = {&(struct guid_entry){"n1", 0x11}, 1};
	struct strlist unlisted = {0};
	struct partitions file;
	bool ok = partitions_parse(buf_text(text), text->len, "fuzz", &file, NULL) == 0 &&
		  partitions_render(&file, &(struct lease_list){&lease, 1}, &map, out, &unlisted,
				    NULL) == 0;

	assert(!ok || memcmp(out->data, file.text, file.begin) == 0);
	assert(!ok ||
	       strcmp(out->data + out->len - (file.len - file.end), file.text + file.end) == 0);
	partitions_free(&file);
	return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buf text = {0}, once = {0}, twice = {0};

	buf_add(&text, data, size);
	if (rewrite(&text, &once)) {
		rewrite(&once, &twice);
		assert(strcmp(buf_text(&once), buf_text(&twice)) == 0);
	}
	buf_free(&text);
	buf_free(&once);
	buf_free(&twice);
	return 0;
}
