/*
 * A flight recorder in memory: torch/csrc/distributed/c10d/FlightRecorder.hpp under libstdc++. The
 * recorders of gloo and NCCL are instances of one template, and differ only in a pointer's type.
 */
#ifndef RIPSTOP_PLUGINS_TORCH_LAYOUT_H
#define RIPSTOP_PLUGINS_TORCH_LAYOUT_H

#include <pthread.h>
#include <stdint.h>

struct std_string {
	uintptr_t data;
	uint64_t size;
	union {
		char local[16];
		uint64_t capacity; /* if the text is elsewhere */
	};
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

#endif
