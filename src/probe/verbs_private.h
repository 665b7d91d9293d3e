/* What the verbs_*.c files share. Times in them are nanoseconds, unless a name says otherwise. */
#ifndef RIPSTOP_PROBE_VERBS_PRIVATE_H
#define RIPSTOP_PROBE_VERBS_PRIVATE_H

#include <infiniband/verbs.h>

#include "probe/verbs.h"

#define MICROSECOND_NS INT64_C(1000)
#define MILLISECOND_NS INT64_C(1000000)

enum {
	/* DEF_SIZE_BW and DEF_TX_BW, in perftest's src/perftest_parameters.h. */
	MESSAGE_SIZE = 65536,
	QUEUE_DEPTH = 128,
	/* The writes go round this many messages, each with data of its own. */
	MESSAGE_SLOTS = 16,

	GRH_SIZE = 40, /* it comes before a datagram in the receive buffer */
	PING_SLOT_SIZE = 4096 + 64,
	/* More than a partner sends without an answer, so that a busy host drops no ping. */
	RECEIVE_SLOTS = 128,
};

/* The functions of libibverbs that are not inline in its header. */
#define VERBS_FUNCTIONS(X)         \
	X(ibv_get_device_list)     \
	X(ibv_open_device)         \
	X(ibv_query_port)          \
	X(ibv_query_pkey)          \
	X(_ibv_query_gid_ex)       \
	X(ibv_alloc_pd)            \
	X(ibv_reg_mr_iova2)        \
	X(ibv_create_comp_channel) \
	X(ibv_create_cq)           \
	X(ibv_get_cq_event)        \
	X(ibv_create_qp)           \
	X(ibv_modify_qp)           \
	X(ibv_create_ah)           \
	X(ibv_destroy_ah)          \
	X(ibv_wc_status_str)

/* Compilers take `verbs->ibv_query_port(...)` for the header's macro of that name. */
#undef ibv_query_port

struct verbs {
#define X(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
	VERBS_FUNCTIONS(X)
#undef X
};

/* Only the adapter itself has access to this. */
struct local_memory {
	uint8_t source[MESSAGE_SLOTS][MESSAGE_SIZE];
	uint8_t read_back[MESSAGE_SIZE];
	uint8_t received[RECEIVE_SLOTS][PING_SLOT_SIZE];
	uint8_t sent[PING_SLOT_SIZE];
};

struct adapter {
	struct verbs verbs;
	struct wire_open options;
	struct probe_endpoint own;
	uint16_t pkey_indexes[PROBE_MOST_PKEYS];
	int gid_index;
	unsigned ifindex; /* of the GID's netdev, on RoCE */

	struct ibv_context *context;
	struct ibv_pd *pd;
	struct local_memory *memory;
	struct ibv_mr *mr; /* of `memory` */
	struct ibv_qp *ping_qp, *writers[PROBE_MOST_QPS], *targets[PROBE_MOST_QPS];

	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_cq_ex *timed_cq; /* the same queue, if its completions have timestamps */
	uint64_t clock_khz, clock_mask, last_ticks;
	double last_time;

	/* These start anew with each partner. */
	uint16_t generation;
	struct probe_endpoint partner;
	struct ibv_ah *ah;
	uint32_t mtu;
	size_t qp_count;
	struct wire_reply trouble; /* why traffic cannot pass, unless its status is WIRE_OK */
	struct responder {
		struct {
			uint32_t sequence;
			int64_t arrived;
		} echoes[RECEIVE_SLOTS]; /* those that are being sent */
		uint32_t last_sequence;	 /* of the last one that has left, and how long that took */
		int64_t last_held;
		int64_t marker_seen;   /* when the last one was handled, on the host's clock */
		unsigned markers_late; /* since the last full ping */
	} responder;
	uint32_t next_sequence;
	bool ping_queued;    /* one is posted, and has not left the port */
	int64_t ping_pace;   /* the mean time from one ping to the next */
	bool writers_spoilt; /* they are in error */
};

enum work { WORK_RECEIVE, WORK_ECHO, WORK_PING, WORK_WRITE, WORK_READ };

struct completion {
	enum work work;
	uint32_t index; /* as given to work_id */
	enum ibv_wc_status status;
	uint32_t length; /* of a datagram that was received, with its GRH */
	int64_t time;	 /* on the adapter's clock if there is `timed_cq`, else on host_time's */
};

/* verbs_address.c: fills in the addresses of `own`. */
int adapter_find_address(struct adapter *adapter, struct wire_reply *reply);
/* Explains why the partner's address could not be resolved. Returns -1. */
int adapter_unresolved(const struct adapter *adapter, struct wire_reply *reply);

/* verbs_queue.c */
int64_t host_time(void);
int completions_create(struct adapter *adapter, bool timed);
uint64_t work_id(const struct adapter *adapter, enum work work, uint32_t index);
/* Takes the next completion without sleeping. Returns false at the deadline. */
bool completions_spin(struct adapter *adapter, int64_t deadline, struct completion *done);
/* Returns false at the deadline, or when `fd` is readable, or on an error, which sets `trouble`. */
bool completions_next(struct adapter *adapter, int64_t deadline, int fd, struct completion *done);

/* verbs_echo.c */
/* A partner that leaves this many small pings unanswered is given up. See verbs_pings.c. */
enum { MOST_MARKERS = 50 };
#define MARKER_INTERVAL (30 * MILLISECOND_NS)

enum ping_kind { PING_REQUEST = 0x52505131, PING_ECHO };

struct ping {
	uint32_t kind; /* each is little-endian */
	uint32_t from; /* the sender's Q_Key, which tells the partner from an earlier one */
	uint32_t sequence;
	/* In an echo: how long the responder held an earlier ping, or this one. */
	uint32_t held_sequence, held;
};

int post_receive(struct adapter *adapter, uint32_t slot);
int post_datagram(struct adapter *adapter, uint64_t id, const void *data, uint32_t length);
/* Does the responder's work for a completion. True if it was an echo, which is then in `echo`. */
bool echo_handle(struct adapter *adapter, const struct completion *done, struct ping *echo);

/* verbs_pings.c and verbs_writes.c: each fills in its part of the reply, or fails. */
int send_pings(struct adapter *adapter, struct wire_reply *reply);
int send_writes(struct adapter *adapter, struct wire_reply *reply);

#endif
