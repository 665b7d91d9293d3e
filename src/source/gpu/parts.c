#include "source/gpu/parts.h"

#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "reader/values.h"

#define MAX_ERROR_RATE INT64_C(1000000000000000000)

struct number {
	const char *name;
	size_t offset;
	int64_t least, most;
};

#define NUMBER(name, least, most) {#name, offsetof(struct gpu, name), (least), (most)},
static const struct number numbers[] = {GPU_NUMBERS(NUMBER)};

#define COUNTER(id, name) \
	{"nvlink_" #name, offsetof(struct nvlink, counters[NVLINK_##id]), 0, GPU_MAX_COUNT},
static const struct number link_numbers[] = {
	{"nvlink_state", offsetof(struct nvlink, state), NVLINK_INACTIVE, NVLINK_ASLEEP},
	{"nvlink_error_rate", offsetof(struct nvlink, error_rate), 0, MAX_ERROR_RATE},
	NVLINK_COUNTERS(COUNTER)};

#define TEXT(name) {#name, offsetof(struct gpu, name), sizeof((struct gpu *)0)->name},
static const struct {
	const char *name;
	size_t offset, size;
} texts[] = {GPU_TEXTS(TEXT) TEXT(fabric_cluster) TEXT(error)};

static int64_t number_in(const void *record, const struct number *number)
{
	return *(const int64_t *)((const char *)record + number->offset);
}

static void write_number(struct buf *out, int64_t value)
{
	buf_putc(out, ' ');
	if (value >= 0)
		buf_u64(out, (uint64_t)value);
	else
		buf_putc(out, value == UNSUPPORTED ? '-' : '?');
}

static void write_text(struct buf *out, const char *name, const char *text)
{
	if (!text[0])
		return;
	buf_printf(out, "%s ", name);
	buf_clean(out, text);
	buf_putc(out, '\n');
}

static void write_links(const struct gpu *gpu, struct buf *out)
{
	if (gpu->nvlink_count <= 0 || gpu->nvlink_count > MAX_NVLINKS)
		return;
	for (size_t i = 0; i < COUNT(link_numbers); i++) {
		buf_puts(out, link_numbers[i].name);
		for (int link = 0; link < gpu->nvlink_count; link++)
			write_number(out, number_in(&gpu->nvlinks[link], &link_numbers[i]));
		buf_putc(out, '\n');
	}
}

void gpu_part_write(const struct gpu *gpu, struct buf *out)
{
	write_text(out, "pci", gpu->pci);
	for (size_t i = 0; i < COUNT(texts); i++)
		write_text(out, texts[i].name, (const char *)gpu + texts[i].offset);
	for (size_t i = 0; i < COUNT(numbers); i++) {
		if (number_in(gpu, &numbers[i]) == UNKNOWN)
			continue;
		buf_puts(out, numbers[i].name);
		write_number(out, number_in(gpu, &numbers[i]));
		buf_putc(out, '\n');
	}
	write_links(gpu, out);
	if (gpu->reset_required)
		write_text(out, "reset", "required");
	if (gpu->state != GPU_TIMED_OUT)
		write_text(out, "state", gpu_state_names[gpu->state]);
}

void gpu_start_write(const struct gpu_start *start, struct buf *out)
{
	buf_printf(out, "gpus %d\n", (int)start->count);
	write_text(out, "driver", start->driver);
	write_text(out, "absent", start->absent);
}

/* Some bytes of a part, with no terminator. */
struct slice {
	const char *data;
	size_t len;
};

/* Takes what comes before the separator, or everything if there is none. */
static struct slice take_until(struct slice *rest, char separator)
{
	const char *end = rest->len ? memchr(rest->data, separator, rest->len) : NULL;
	struct slice taken = {rest->data, end ? (size_t)(end - rest->data) : rest->len};

	*rest = end ? (struct slice){end + 1, rest->len - taken.len - 1} : (struct slice){"", 0};
	return taken;
}

/* A last line without its newline may have been cut short, and so is not returned. */
static bool next_line(struct slice *rest, struct slice *name, struct slice *value)
{
	if (!rest->len || !memchr(rest->data, '\n', rest->len))
		return false;
	*value = take_until(rest, '\n');
	*name = take_until(value, ' ');
	return true;
}

static bool slice_is(struct slice slice, const char *text)
{
	return slice.len && slice.data[0] == text[0] && strlen(text) == slice.len &&
	       memcmp(slice.data, text, slice.len) == 0;
}

static int64_t parse_number(struct slice word, int64_t least, int64_t most)
{
	uint64_t value;

	if (slice_is(word, "-"))
		return UNSUPPORTED;
	if (!value_counter(word.data, word.len, &value) || value > (uint64_t)most)
		return UNKNOWN;
	return (int64_t)value < least ? UNKNOWN : (int64_t)value;
}

static void set_number(void *record, const struct number *number, struct slice word)
{
	*(int64_t *)((char *)record + number->offset) =
		parse_number(word, number->least, number->most);
}

static void set_text(char *text, size_t size, struct slice value)
{
	if (!value_text(value.data, value.len, text, size))
		text[0] = '\0';
}

static void parse_line(struct gpu *gpu, struct slice name, struct slice value)
{
	for (size_t i = 0; i < COUNT(numbers); i++)
		if (slice_is(name, numbers[i].name))
			set_number(gpu, &numbers[i], value);
	for (size_t i = 0; i < COUNT(texts); i++)
		if (slice_is(name, texts[i].name))
			set_text((char *)gpu + texts[i].offset, texts[i].size, value);
	for (size_t i = 0; i < COUNT(link_numbers); i++)
		if (slice_is(name, link_numbers[i].name))
			for (int link = 0; link < MAX_NVLINKS && value.len; link++)
				set_number(&gpu->nvlinks[link], &link_numbers[i],
					   take_until(&value, ' '));
	for (size_t i = 0; slice_is(name, "state") && i < GPU_STATE_COUNT; i++)
		if (slice_is(value, gpu_state_names[i]))
			gpu->state = (enum gpu_state)i;
	gpu->reset_required |= slice_is(name, "reset") && slice_is(value, "required");
}

bool gpu_part_parse(const struct buf *part, struct gpu *gpu)
{
	struct slice rest = {part->data, part->len}, name, value;
	char pci[PCI_SIZE];

	if (!next_line(&rest, &name, &value) || !slice_is(name, "pci") ||
	    !value_is_pci_address(value.data, value.len) ||
	    !value_text(value.data, value.len, pci, sizeof pci))
		return false;
	gpu_init(gpu, pci);
	gpu->state = GPU_TIMED_OUT;
	while (next_line(&rest, &name, &value))
		parse_line(gpu, name, value);
	return true;
}

bool gpu_start_parse(const struct buf *part, struct gpu_start *start)
{
	struct slice rest = {part->data, part->len}, name, value;

	if (!next_line(&rest, &name, &value) || !slice_is(name, "gpus"))
		return false;
	*start = (struct gpu_start){.count = parse_number(value, 0, MAX_GPUS)};
	while (next_line(&rest, &name, &value)) {
		if (slice_is(name, "driver"))
			set_text(start->driver, sizeof start->driver, value);
		else if (slice_is(name, "absent"))
			set_text(start->absent, sizeof start->absent, value);
	}
	return start->count >= 0;
}
