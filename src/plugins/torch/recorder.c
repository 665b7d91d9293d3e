/*
 * PyTorch's own functions for dumping a recorder are meant for a job that has already failed. They
 * take tens of milliseconds, walk maps without their lock, can throw, and make CUDA calls that
 * would break the capture of a graph on another thread. So this file calls nothing in PyTorch and
 * takes none of its locks. It copies the recorder's memory through the kernel.
 *
 * The structs mirror torch/csrc/distributed/c10d/FlightRecorder.hpp under libstdc++. A version of
 * PyTorch with another layout is noticed: either no recorder is found, or its entries have another
 * size.
 */
#include "plugins/torch/recorder.h"

#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "plugins/torch/memory.h"

#define DEFAULT_CAPACITY 2000
#define MOST_DIMENSIONS 64 /* of all tensors of a call together; past that, its size is unknown */

struct std_string {
	uintptr_t data;
	uint64_t size;
	char local[16];
};

struct std_vector {
	uintptr_t begin, end, limit;
};

struct optional_time {
	int64_t ns;
	uint8_t is_set;
};

/* c10::SmallVector, which is followed by room for its first elements. */
struct small_vector {
	uintptr_t data;
	uint32_t size, capacity;
};

struct flight_recorder {
	uint8_t enabled, capture_cpp_stack;
	union {
		pthread_mutex_t mutex;
		int32_t is_locked;
	};
	struct std_vector entries;
	uint64_t max_entries, next, id;
};

/* An entry is its id, since PyTorch 2.10 a count of resets, and then this. */
struct entry_body {
	uint64_t pg_id;
	struct std_string pg_description, pg_name; /* a std::tuple is stored backwards */
	uint64_t collective_seq_id, p2p_seq_id, op_id;
	struct std_string profiling_name;
	uintptr_t traceback[2], start_event, end_event;
	int64_t time_created, timeout_ms;
	uint8_t is_p2p;
	uint32_t duration[2];
	struct optional_time started, completed;
	struct small_vector input_dims;
	int64_t input_dims_room[4];
	struct std_vector input_dtypes;
	struct small_vector output_dims;
	int64_t output_dims_room[4];
	struct std_vector output_dtypes;
	struct small_vector sizes; /* of each dimension of each input, and then of the outputs */
	int64_t sizes_room[8];
	uint64_t thread_id;
	struct std_string thread_name;
	uint8_t retired;
};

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
		return is_locked
			       ? 0
			       : error_set(
					 err,
					 "this PyTorch's flight recorder has entries that Ripstop does not know");
	recorder->entries = now.entries.begin;
	recorder->written = now.id;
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

/* While the ring grows it moves, and a copy from its old place is worthless. */
static bool has_moved(const struct recorder *recorder)
{
	struct flight_recorder now;

	return !memory_read(recorder->pid, recorder->address, &now, sizeof now) ||
	       now.entries.begin != recorder->entries ||
	       (now.is_locked && now.entries.end == now.entries.limit &&
		recorder->written < recorder->capacity);
}

int recorder_read(const struct recorder *recorder, uint64_t id, struct record *record)
{
	uint64_t age = recorder->written - id, capacity = recorder->capacity;
	uintptr_t entry;
	struct entry_body body;
	bool is_whole;

	if (id >= recorder->written || age > capacity)
		return 0;
	entry = recorder->entries +
		(recorder->next_slot + capacity - age) % capacity * recorder->entry_size;
	/* PyTorch overwrites an entry from its start, so the id is read last. */
	is_whole = memory_read(recorder->pid, entry + recorder->entry_size - sizeof body, &body,
			       sizeof body) &&
		   decode(recorder->pid, &body, record) &&
		   memory_pointer(recorder->pid, entry) == id;
	return has_moved(recorder) ? -1 : is_whole;
}
