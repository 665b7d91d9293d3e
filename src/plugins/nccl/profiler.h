/*
 * The part of NCCL's profiler interface that Ripstop uses: version 4 (NCCL 2.27) and version 5
 * (2.28), which later releases adapt. NCCL's own declarations are in src/include/plugin/profiler.
 */
#ifndef RIPSTOP_PLUGINS_NCCL_PROFILER_H
#define RIPSTOP_PLUGINS_NCCL_PROFILER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum nccl_event_type {
	NCCL_GROUP = 1 << 0,
	NCCL_COLL = 1 << 1,
	NCCL_P2P = 1 << 2,
	NCCL_KERNEL_CH = 1 << 6,
	NCCL_COLL_API = 1 << 9, /* from version 5 */
};

#define NCCL_KERNEL_CH_STOP 22 /* a state of an event */

/* NCCL owns an event, which may be longer than this. */
struct nccl_event {
	union {
		uint8_t type_v4;
		uint64_t type_v5;
	};
	void *parent;
	int rank;
	union {
		struct {
			const char *function;
			size_t count;
			const char *type;
			int root;
			void *stream;
			bool is_captured;
		} coll_api;
		struct {
			uint64_t number;
			const char *function;
			const void *send_buffer, *receive_buffer;
			size_t count;
			int root;
			const char *type;
			uint8_t channels;
		} coll;
		struct {
			const char *function;
			const void *buffer;
			const char *type;
			size_t count;
			int peer;
			uint8_t channels;
		} p2p;
		struct {
			uint8_t channel;
			uint64_t start_ns; /* on the GPU's clock */
		} kernel;
	};
};

/* What comes with NCCL_KERNEL_CH_STOP. */
struct nccl_kernel_stop {
	uint64_t stop_ns;
};

/* Each function returns 0 for success. */
struct nccl_profiler {
	const char *name;
	union {
		int (*init_v4)(void **context, int *mask, const char *name, uint64_t hash,
			       int nodes, int size, int rank, void *logger);
		int (*init_v5)(void **context, uint64_t hash, int *mask, const char *name,
			       int nodes, int size, int rank, void *logger);
	};
	int (*start_event)(void *context, void **handle, const struct nccl_event *event);
	int (*stop_event)(void *handle);
	int (*record_state)(void *handle, int state, void *arguments);
	int (*finalize)(void *context);
};

#endif
