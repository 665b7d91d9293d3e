/*
 * PyTorch's own functions for dumping a recorder are meant for a job that has already failed. They
 * take tens of milliseconds, walk maps without their lock, can throw, and make CUDA calls that
 * would break the capture of a graph on another thread. So this file calls nothing in PyTorch and
 * takes none of its locks. It copies the recorder's memory through the kernel.
 *
 * No address from PyTorch is followed here, and every copy has a limit, so a layout other than that
 * of layout.h can do no harm. It is noticed in one of three ways: no recorder is found, its entries
 * have another size, or an entry makes no sense although nothing was writing to the recorder.
 */
#include "plugins/torch/recorder.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "plugins/torch/layout.h"
#include "plugins/torch/memory.h"

#define LARGEST_SEQ (UINT64_C(1) << 40)
#define DEFAULT_CAPACITY 2000
#define MOST_DIMENSIONS 64 /* of all tensors of a call together; past that, its size is unknown */

/* c10::ScalarType, as far as it is stable. Gaps are quantized types. */
static const char *const type_names[] = {
	"uint8",   "int8",	"int16",     "int32",	   "int64", "float16",	       "float32",
	"float64", "complex32", "complex64", "complex128", "bool",  [15] = "bfloat16",
};

static uint64_t configured_capacity(void)
{
	const char *text = getenv("TORCH_FR_BUFFER_SIZE");

	text = text ? text : getenv("TORCH_NCCL_TRACE_BUFFER_SIZE");
	return text ? (uint64_t)MAX(strtoll(text, NULL, 10), 0) : DEFAULT_CAPACITY;
}

static bool is_recorder(const struct recorder *recorder, uintptr_t address)
{
	struct flight_recorder found;

	return address && address % sizeof address == 0 &&
	       memory_read(recorder->pid, address, &found, sizeof found) && found.enabled == 1 &&
	       found.capture_cpp_stack <= 1 && found.max_entries == recorder->capacity &&
	       found.next < found.max_entries && found.entries.begin <= found.entries.end &&
	       found.entries.end <= found.entries.limit &&
	       (found.entries.begin || (!found.entries.limit && !found.next && !found.id));
}

/* The only pointer to a recorder is a static variable without a symbol, in the library's .bss. */
static void search_bss(struct recorder *recorder, uintptr_t from, uintptr_t to)
{
	uintptr_t words[512];

	for (from = roundup(from, sizeof from); from < to; from += sizeof words) {
		size_t size = MIN(sizeof words, to - from);

		if (!memory_read(recorder->pid, from, words, size))
			continue;
		for (size_t i = 0; i < size / sizeof *words && !recorder->address; i++)
			if (is_recorder(recorder, words[i]))
				recorder->address = words[i];
	}
}

struct search {
	struct recorder *recorder;
	const char *const *libraries;
};

static int search_library(struct dl_phdr_info *library, size_t size, void *arg)
{
	const struct search *search = arg;
	const char *const *pattern = search->libraries;

	while (*pattern && !text_glob(*pattern, basename(library->dlpi_name)))
		pattern++;
	for (size_t i = 0; *pattern && i < library->dlpi_phnum; i++) {
		const ElfW(Phdr) *part = &library->dlpi_phdr[i];
		uintptr_t start = library->dlpi_addr + part->p_vaddr;

		if (part->p_type == PT_LOAD)
			search_bss(search->recorder, start + part->p_filesz, start + part->p_memsz);
	}
	return search->recorder->address != 0;
}

int recorder_find(struct recorder *recorder, const char *const *libraries, struct error *err)
{
	*recorder = (struct recorder){.pid = getpid(), .capacity = configured_capacity()};
	if (!recorder->capacity)
		return error_set(err, "PyTorch's flight recorder is turned off; set "
				      "TORCH_FR_BUFFER_SIZE to 2000");
	if (!memory_pointer(recorder->pid, (uintptr_t)&recorder->capacity))
		return error_errno(err, "this process may not call process_vm_readv on itself");
	if (!dl_iterate_phdr(search_library, &(struct search){recorder, libraries}))
		return error_set(err, "this PyTorch has no flight recorder that Ripstop knows");
	return 0;
}

/* Whether the ring is exactly `count` entries of a size that we know. */
static bool measure_entries(struct recorder *recorder, const struct std_vector *ring,
			    uint64_t count)
{
	for (size_t ids = 1; ids <= 2; ids++) {
		size_t size = ids * sizeof(uint64_t) + sizeof(struct entry_body);

		if (ring->end - ring->begin == count * size) {
			recorder->entry_size = size;
			return true;
		}
	}
	return false;
}

/*
 * PyTorch adds an entry under the mutex. If two copies are alike and unlocked, it was not doing so.
 * Two that are alike but locked, a whole poll apart, mean that it hangs elsewhere with the mutex.
 */
int recorder_refresh(struct recorder *recorder, struct error *err)
{
	struct flight_recorder now, again;
	uint64_t end, previous = recorder->next_id;
	bool is_locked;

	if (!memory_read(recorder->pid, recorder->address, &now, sizeof now) ||
	    !memory_read(recorder->pid, recorder->address, &again, sizeof again) ||
	    now.id != again.id || now.next != again.next || now.entries.end != again.entries.end)
		return 0;
	recorder->next_id = now.id;
	is_locked = now.is_locked || again.is_locked;
	if (!now.entries.begin || (is_locked && now.id != previous))
		return 0;
	/* Older versions leave `next` at 0 until the ring is full. */
	end = now.next ? now.next : now.id;
	if (end < recorder->capacity && measure_entries(recorder, &now.entries, end))
		recorder->next_slot = end;
	else if (measure_entries(recorder, &now.entries, recorder->capacity))
		recorder->next_slot = now.next;
	else
		return is_locked ? 0 : error_set(err, RECORDER_UNKNOWN);
	recorder->entries = now.entries.begin;
	recorder->written = now.id;
	recorder->next = now.next;
	return 0;
}

static bool read_string(pid_t pid, const struct std_string *string, char *to, size_t size)
{
	size_t len = MIN(string->size, size - 1);

	to[len] = '\0';
	return memory_read(pid, string->data, to, len);
}

static int64_t count_inputs(pid_t pid, const struct entry_body *body)
{
	int64_t dims[MOST_DIMENSIONS], sizes[MOST_DIMENSIONS], total = 0;
	uint32_t at = 0;

	if (body->input_dims.size > MOST_DIMENSIONS || body->sizes.size > MOST_DIMENSIONS ||
	    !memory_read(pid, body->input_dims.data, dims, body->input_dims.size * sizeof *dims) ||
	    !memory_read(pid, body->sizes.data, sizes, body->sizes.size * sizeof *sizes))
		return -1;
	for (uint32_t tensor = 0; tensor < body->input_dims.size; tensor++) {
		int64_t count = 1;

		for (int64_t i = 0; i < dims[tensor]; i++)
			if (at == body->sizes.size ||
			    __builtin_mul_overflow(count, sizes[at++], &count))
				return -1;
		if (__builtin_add_overflow(total, count, &total))
			return -1;
	}
	return body->input_dims.size ? total : -1;
}

static const char *read_type(pid_t pid, const struct std_vector *types)
{
	uint8_t type;

	if (types->begin == types->end || !memory_read(pid, types->begin, &type, sizeof type))
		return NULL;
	return type < COUNT(type_names) ? type_names[type] : NULL;
}

static bool decode(pid_t pid, const struct entry_body *body, struct record *record)
{
	*record = (struct record){
		.seq = body->collective_seq_id,
		.is_message = body->is_p2p,
		.count = count_inputs(pid, body),
		.type = read_type(pid, &body->input_dtypes),
		.enqueued_ns = body->time_created,
		.has_event = body->end_event != 0,
		.retired = body->retired,
	};
	return read_string(pid, &body->pg_name, record->group, sizeof record->group) &&
	       read_string(pid, &body->profiling_name, record->name, sizeof record->name);
}

/* A short text lies in the string itself, which was copied from `address`. */
static bool is_string(const struct std_string *string, uintptr_t address)
{
	if (string->data == address + offsetof(struct std_string, local))
		return string->size < sizeof string->local && !string->local[string->size];
	return string->data && string->capacity >= MAX(string->size, sizeof string->local);
}

static bool is_vector(const struct std_vector *vector)
{
	return vector->begin <= vector->end && vector->end <= vector->limit;
}

static bool is_entry(const struct entry_body *body, uintptr_t address)
{
#define IS_STRING(member) is_string(&body->member, address + offsetof(struct entry_body, member))
	return IS_STRING(pg_description) && IS_STRING(pg_name) && IS_STRING(profiling_name) &&
	       IS_STRING(thread_name) && is_vector(&body->input_dtypes) &&
	       is_vector(&body->output_dtypes) && body->sizes.size <= body->sizes.capacity &&
	       body->input_dims.size == body->input_dtypes.end - body->input_dtypes.begin &&
	       body->collective_seq_id < LARGEST_SEQ && body->is_p2p <= 1 && body->retired <= 1;
}

/* PyTorch overwrites an entry from its start, so the id is read last. */
static bool read_entry(const struct recorder *recorder, uint64_t id, struct record *record)
{
	uint64_t age = recorder->written - id, capacity = recorder->capacity, found;
	uintptr_t entry = recorder->entries +
			  (recorder->next_slot + capacity - age) % capacity * recorder->entry_size;
	struct entry_body body;
	uintptr_t address = entry + recorder->entry_size - sizeof body;

	return memory_read(recorder->pid, address, &body, sizeof body) &&
	       is_entry(&body, address) && decode(recorder->pid, &body, record) &&
	       memory_read(recorder->pid, entry, &found, sizeof found) && found == id;
}

/* While the ring grows it moves, and a copy from its old place is worthless. */
static bool has_moved(const struct recorder *recorder, const struct flight_recorder *now)
{
	return now->entries.begin != recorder->entries ||
	       (now->is_locked && now->entries.end == now->entries.limit &&
		recorder->written < recorder->capacity);
}

enum record_state recorder_read(const struct recorder *recorder, uint64_t id, struct record *record)
{
	struct flight_recorder now;
	bool is_whole;

	if (id >= recorder->written || recorder->written - id > recorder->capacity)
		return RECORD_GONE;
	is_whole = read_entry(recorder, id, record);
	if (!memory_read(recorder->pid, recorder->address, &now, sizeof now) ||
	    has_moved(recorder, &now))
		return RECORD_BUSY;
	if (is_whole)
		return RECORD_READ;
	if (!now.is_locked && now.id == recorder->written && now.next == recorder->next)
		return RECORD_STRANGE;
	return now.id - id >= recorder->capacity ? RECORD_GONE : RECORD_BUSY;
}
