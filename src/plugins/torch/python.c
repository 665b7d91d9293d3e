#include "plugins/torch/python.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "plugins/torch/lines.h"
#include "plugins/torch/memory.h"

#define MOST_THREADS 256
#define LONGEST_NAME 240 /* in characters; a longer one loses its start */
#define LONGEST_LINE_TABLE (256 << 10)

#define IS_LISTED 0x8000
#define LISTED(place) (IS_LISTED | (place))

/* Offsets that all versions share. */
enum { OBJECT_TYPE = 8, OBJECT_LENGTH = 16, BYTES_DATA = 32, STRING_STATE = 32, THREAD_NEXT = 8 };

/*
 * Offsets in CPython's structs, from its headers, on 64-bit machines. 0 means that the version has
 * no such member, except in `frame_code` and `cframe_frame`. A build with other offsets, such as a
 * free-threaded one, gives no frames, because the type of each object is checked.
 *
 * The interpreter's members move between patch releases. From 3.13 on, the runtime begins with a
 * table of their offsets (_Py_DebugOffsets), and LISTED gives a place in that table.
 */
static const struct python_layout {
	const char *version;
	uint16_t runtime_interpreter, runtime_gil_holder;
	uint16_t interpreter_threads, interpreter_gil_holder;
	uint16_t thread_id, thread_frame, thread_cframe, cframe_frame;
	uint16_t frame_back, frame_code, frame_instruction;
	uint16_t code_file, code_name, code_first_line, code_lines, code_instructions;
	uint16_t ascii_data, string_data;
} layouts[] = {
	/* clang-format off */
	/*        runtime   interpreter               thread          frame       code                    string */
	{"3.10.",  40, 360,          8,           0,    0, 24,  0, 0, 24, 32, 96, 104, 112, 40, 120,   0, 48, 72},
	{"3.11.",  48, 368,         16,           0,  160,  0, 56, 8, 48, 32, 56, 112, 120, 72, 136, 184, 48, 72},
	{"3.12.",  48,   0,         72,        1048,  144,  0, 56, 0,  8,  0, 56, 112, 120, 68, 136, 192, 40, 56},
	{"3.13.", 640,   0, LISTED(72), LISTED(144),  160, 72,  0, 0,  8,  0, 56, 112, 120, 68, 136, 200, 40, 56},
	{"3.14.", 816,   0, LISTED(72), LISTED(152),  160, 72,  0, 0,  8,  0, 56, 112, 120, 68, 136, 208, 40, 56},
	/* clang-format on */
};

bool python_of_self(struct python *python)
{
	const char *(*get_version)(void);

	*(void **)&get_version = dlsym(RTLD_DEFAULT, "Py_GetVersion");
	*python = (struct python){
		.pid = getpid(),
		.runtime = (uintptr_t)dlsym(RTLD_DEFAULT, "_PyRuntime"),
		.code_type = (uintptr_t)dlsym(RTLD_DEFAULT, "PyCode_Type"),
		.string_type = (uintptr_t)dlsym(RTLD_DEFAULT, "PyUnicode_Type"),
	};
	for (size_t i = 0; get_version && i < COUNT(layouts); i++)
		if (text_starts(get_version(), layouts[i].version))
			python->layout = &layouts[i];
	return python->layout != NULL;
}

static uintptr_t pointer_at(const struct python *python, uintptr_t address)
{
	return memory_pointer(python->pid, address);
}

static int32_t int_at(const struct python *python, uintptr_t address)
{
	int32_t value;

	return memory_read(python->pid, address, &value, sizeof value) ? value : 0;
}

static uintptr_t member_of(const struct python *python, uintptr_t interpreter, uint16_t offset)
{
	if (offset & IS_LISTED)
		return interpreter + pointer_at(python, python->runtime + offset - IS_LISTED);
	return interpreter + offset;
}

/* A line of /proc/PID/maps. `file` is its offset, device and inode. */
struct mapping {
	uintptr_t start, end;
	char file[64];
};

/* Finds the mapping that holds `address`, or if that is 0, the one that has `found->file`. */
static bool find_mapping(pid_t pid, uintptr_t address, struct mapping *found)
{
	char path[32], *line = NULL, *rest, offset[20], device[16], inode[24];
	struct mapping next;
	bool matches = false;
	size_t size = 0;
	FILE *maps;

	TEXT_FORMAT(path, "/proc/%d/maps", pid);
	if (!(maps = fopen(path, "re")))
		return false;
	while (!matches && getline(&line, &size, maps) > 0) {
		next.start = strtoull(line, &rest, 16);
		next.end = strtoull(rest + (*rest == '-'), &rest, 16);
		if (sscanf(rest, "%*s %19s %15s %23s", offset, device, inode) != 3)
			continue;
		TEXT_FORMAT(next.file, "%s %s %s", offset, device, inode);
		matches = address ? next.start <= address && address < next.end
				  : text_equal(next.file, found->file);
	}
	if (matches)
		*found = next;
	free(line);
	fclose(maps);
	return matches;
}

/* Both types are objects of the type `type`, which lies at a fixed distance from them. */
static bool is_same_python(const struct python *self, const struct python *other)
{
	return pointer_at(other, other->code_type + OBJECT_TYPE) - other->code_type ==
	       pointer_at(self, self->code_type + OBJECT_TYPE) - self->code_type;
}

/* A forked child has our addresses. One that was spawned has loaded Python somewhere else. */
bool python_of_other(const struct python *self, pid_t pid, struct python *other)
{
	struct mapping ours, theirs;

	*other = *self;
	other->pid = pid;
	if (is_same_python(self, other))
		return true;
	if (!find_mapping(self->pid, self->code_type, &ours))
		return false;
	theirs = ours;
	if (!find_mapping(pid, 0, &theirs))
		return false;
	other->runtime += theirs.start - ours.start;
	other->code_type += theirs.start - ours.start;
	other->string_type += theirs.start - ours.start;
	return is_same_python(self, other);
}

static void put_utf8(struct buf *out, uint32_t c)
{
	int more = (c >= 0x80) + (c >= 0x800) + (c >= 0x10000);

	buf_putc(out, (char)(more ? 0xFF80U >> more | c >> 6 * more : c));
	while (more--)
		buf_putc(out, (char)(0x80 | (c >> 6 * more & 0x3F)));
}

/* A string's characters follow its header, and have 1, 2 or 4 bytes each. */
static bool read_string(const struct python *python, uintptr_t string, struct buf *out)
{
	uint32_t state = (uint32_t)int_at(python, string + STRING_STATE), width = state >> 2 & 7;
	size_t length = pointer_at(python, string + OBJECT_LENGTH),
	       kept = MIN(length, LONGEST_NAME);
	bool is_ascii = state & 0x40;
	uint8_t data[LONGEST_NAME * 4];

	if (pointer_at(python, string + OBJECT_TYPE) != python->string_type || width > 4)
		return false;
	string += is_ascii ? python->layout->ascii_data : python->layout->string_data;
	if (!memory_read(python->pid, string + (length - kept) * width, data, kept * width))
		return false;
	for (size_t i = 0; i < kept; i++) {
		uint32_t c = 0;

		memcpy(&c, data + i * width, width);
		put_utf8(out, c ? c : '?');
	}
	return true;
}

static int64_t read_line(const struct python *python, uintptr_t frame, uintptr_t code)
{
	const struct python_layout *at = python->layout;
	uintptr_t lines = pointer_at(python, code + at->code_lines);
	size_t size = MIN(pointer_at(python, lines + OBJECT_LENGTH), LONGEST_LINE_TABLE);
	int64_t line = int_at(python, code + at->code_first_line);
	uintptr_t instruction = frame + at->frame_instruction;
	uint8_t *table = malloc(size + 1);

	if (!table || !memory_read(python->pid, lines + BYTES_DATA, table, size))
		line = 0;
	else if (!at->code_instructions)
		line += lines_find_3_10(table, size, int_at(python, instruction));
	else
		line += lines_find(
			table, size,
			(int64_t)(pointer_at(python, instruction) - code - at->code_instructions) /
				2);
	free(table);
	return line;
}

/* The frames of our own wrappers, and those that Python 3.12 adds at each call from C. */
static bool is_noise(const char *file)
{
	return text_ends(file, "/ripstop_torch.py") || text_equal(file, "<shim>");
}

static void write_frame(const struct python *python, uintptr_t frame, struct buf *out)
{
	const struct python_layout *at = python->layout;
	/* Python 3.14 keeps flags in the lowest bits. */
	uintptr_t code = pointer_at(python, frame + at->frame_code) & ~(uintptr_t)7;
	struct buf text = {0};

	if (pointer_at(python, code + OBJECT_TYPE) == python->code_type &&
	    read_string(python, pointer_at(python, code + at->code_file), &text) &&
	    !is_noise(buf_text(&text))) {
		buf_printf(&text, ":%lld in ", (long long)read_line(python, frame, code));
		read_string(python, pointer_at(python, code + at->code_name), &text);
		buf_putc(out, ' ');
		buf_clean(out, buf_text(&text));
		buf_putc(out, '\n');
	}
	buf_free(&text);
}

static void write_frames(const struct python *python, uintptr_t thread, int most, struct buf *out)
{
	const struct python_layout *at = python->layout;
	uintptr_t place = at->thread_frame ? thread + at->thread_frame
					   : pointer_at(python, thread + at->thread_cframe) +
						     at->cframe_frame;

	for (uintptr_t frame; most-- > 0 && (frame = pointer_at(python, place));) {
		write_frame(python, frame, out);
		place = frame + at->frame_back;
	}
}

/* The GIL's last holder is followed by whether it is locked. */
static uintptr_t gil_holder(const struct python *python, uintptr_t interpreter)
{
	const struct python_layout *at = python->layout;
	uintptr_t holder = at->runtime_gil_holder
				   ? python->runtime + at->runtime_gil_holder
				   : member_of(python, interpreter, at->interpreter_gil_holder);

	return int_at(python, holder + sizeof holder) == 1 ? pointer_at(python, holder) : 0;
}

static void write_thread_name(const struct python *python, uintptr_t thread, struct buf *out)
{
	buf_puts(out, "thread");
	if (python->layout->thread_id)
		buf_printf(out, " %d", int_at(python, thread + python->layout->thread_id));
}

void python_write_stacks(const struct python *python, const char *role, int most_frames,
			 struct buf *out)
{
	const struct python_layout *at = python->layout;
	uintptr_t interpreter = pointer_at(python, python->runtime + at->runtime_interpreter);
	uintptr_t thread =
		pointer_at(python, member_of(python, interpreter, at->interpreter_threads));
	uintptr_t holder = gil_holder(python, interpreter), threads[MOST_THREADS];
	size_t count = 0;

	/* The newest thread is first in the list, and the main thread last. */
	for (; thread && count < MOST_THREADS; thread = pointer_at(python, thread + THREAD_NEXT))
		threads[count++] = thread;
	for (size_t i = count; i--;) {
		buf_printf(out, "%d %s ", python->pid, role);
		if (i == count - 1 && !thread)
			buf_puts(out, "MainThread");
		else
			write_thread_name(python, threads[i], out);
		buf_puts(out, threads[i] == holder ? " (holds the GIL)\n" : "\n");
		write_frames(python, threads[i], most_frames, out);
	}
}
