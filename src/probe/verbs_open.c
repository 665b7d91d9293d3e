/* Loads libibverbs, opens a port, and makes its buffers and queue pairs. */
#include <dlfcn.h>
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>

#include "base/file.h"
#include "base/text.h"
#include "probe/verbs_private.h"

#define LIBRARY "libibverbs.so.1"

static int load(struct verbs *verbs, struct wire_reply *reply)
{
	const char *other = secure_getenv(PROBE_LIBRARY_VARIABLE);
	void *library = dlopen(other && other[0] ? other : LIBRARY, RTLD_NOW);

	if (!library)
		return reply_set(reply, WIRE_ERROR, "libibverbs is needed; install it (%.200s)",
				 dlerror());
#define X(name)                                                              \
	if (!(verbs->name = (__typeof__(verbs->name))dlsym(library, #name))) \
		return reply_set(reply, WIRE_ERROR,                          \
				 "libibverbs lacks " #name "; rdma-core 32 or later is needed");
	VERBS_FUNCTIONS(X)
#undef X
	return 0;
}

/* Memory on the other socket costs bandwidth, and a page lies where it is first touched. */
static void move_near(const struct ibv_device *device)
{
	char path[PATH_MAX], *end;
	struct buf list = {0};
	cpu_set_t near, allowed;

	CPU_ZERO(&near);
	TEXT_FORMAT(path, "%s/device/local_cpulist", device->ibdev_path);
	file_read(path, 4096, &list, NULL);
	for (const char *at = buf_text(&list); *at >= '0' && *at <= '9'; at = end + (*end == ',')) {
		unsigned long cpu = strtoul(at, &end, 10);
		unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : cpu;

		for (; cpu <= last && cpu < CPU_SETSIZE; cpu++)
			CPU_SET(cpu, &near);
	}
	buf_free(&list);
	if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
		CPU_AND(&near, &near, &allowed);
		sched_setaffinity(0, sizeof near, &near); /* an empty set changes nothing */
	}
}

static int open_device(struct adapter *adapter, struct wire_reply *reply)
{
	struct ibv_device **devices = adapter->verbs.ibv_get_device_list(NULL);

	while (devices && *devices && !text_equal((*devices)->name, adapter->options.device))
		devices++;
	if (!devices || !*devices)
		return reply_set(reply, WIRE_ERROR,
				 "libibverbs does not list it; load ib_uverbs, install the "
				 "adapter's provider, and allow access to /dev/infiniband");
	/* iWARP has no datagrams, and EFA and usNIC have no reliable connections. */
	if ((*devices)->transport_type != IBV_TRANSPORT_IB)
		return reply_set(reply, WIRE_UNSUPPORTED,
				 "its transport is neither InfiniBand nor RoCE");
	move_near(*devices);
	if (!(adapter->context = adapter->verbs.ibv_open_device(*devices)))
		return reply_set(reply, WIRE_ERROR, "cannot open /dev/infiniband/%s: %s",
				 (*devices)->dev_name, strerror(errno));
	return 0;
}

static int cannot(const char *what, struct wire_reply *reply)
{
	struct rlimit limit;

	if (errno == EOPNOTSUPP || errno == ENOSYS)
		return reply_set(reply, WIRE_UNSUPPORTED, "its driver is not able to %s", what);
	reply_set(reply, WIRE_ERROR, "cannot %s: %s", what, strerror(errno));
	if (errno == ENOMEM && getrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
	    limit.rlim_cur != RLIM_INFINITY)
		TEXT_APPEND(
			reply->why.text,
			"; locked memory is limited to %llu KiB (ulimit -l), and a port needs 4096",
			(unsigned long long)limit.rlim_cur >> 10);
	return -1;
}

/* Fresh pages, so that a region holds nothing but the probe's data. */
static struct ibv_mr *register_pages(struct adapter *adapter, size_t size, unsigned access)
{
	void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	/* As in perftest: some hosts reach the full rate only with relaxed ordering on PCIe. */
	access |= IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_RELAXED_ORDERING;
	return pages == MAP_FAILED ? NULL
				   : adapter->verbs.ibv_reg_mr_iova2(adapter->pd, pages, size,
								     (uintptr_t)pages, access);
}

static int make_buffers(struct adapter *adapter, struct wire_reply *reply)
{
	struct ibv_mr *target;
	struct rlimit limit;

	if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0)
		setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){limit.rlim_max, limit.rlim_max});
	if (!(adapter->pd = adapter->verbs.ibv_alloc_pd(adapter->context)))
		return cannot("make a protection domain", reply);
	if (!(adapter->mr = register_pages(adapter, sizeof *adapter->memory, 0)) ||
	    !(target = register_pages(adapter, sizeof adapter->memory->source,
				      IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)))
		return cannot("register memory", reply);
	adapter->memory = adapter->mr->addr;
	adapter->own.address = (uintptr_t)target->addr;
	adapter->own.rkey = target->rkey;
	return 0;
}

static struct ibv_qp *make_qp(struct adapter *adapter, enum ibv_qp_type type, uint32_t sends,
			      uint32_t receives, uint32_t *number)
{
	struct ibv_qp_init_attr attributes = {
		.send_cq = adapter->cq,
		.recv_cq = adapter->cq,
		.cap = {sends, receives, .max_send_sge = 1, .max_recv_sge = 1},
		.qp_type = type,
		.sq_sig_all = 1,
	};
	struct ibv_qp *qp = adapter->verbs.ibv_create_qp(adapter->pd, &attributes);

	*number = qp ? qp->qp_num : 0;
	return qp;
}

static int make_queues(struct adapter *adapter, struct wire_reply *reply)
{
	struct probe_endpoint *own = &adapter->own;

	if (!(adapter->channel = adapter->verbs.ibv_create_comp_channel(adapter->context)))
		return cannot("make a completion channel", reply);
	/* An adapter can have a clock, and still refuse a queue pair that would use it. */
	for (int timed = true; timed >= 0 && !adapter->ping_qp; timed--)
		if (completions_create(adapter, timed) == 0)
			adapter->ping_qp = make_qp(adapter, IBV_QPT_UD, RECEIVE_SLOTS + 1,
						   RECEIVE_SLOTS, &own->ping_qp);
	if (!adapter->ping_qp)
		return cannot("make a queue pair for datagrams", reply);
	own->qp_count = (size_t)adapter->options.queue_pairs;
	for (size_t i = 0; i < own->qp_count; i++) {
		adapter->writers[i] =
			make_qp(adapter, IBV_QPT_RC, QUEUE_DEPTH, 1, &own->writers[i]);
		if (!adapter->writers[i] ||
		    !(adapter->targets[i] = make_qp(adapter, IBV_QPT_RC, 1, 1, &own->targets[i])))
			return cannot("make a reliable queue pair", reply);
	}
	return 0;
}

static int choose_keys(struct probe_endpoint *own, struct wire_reply *reply)
{
	uint32_t random[2];

	if (getrandom(random, sizeof random, 0) != sizeof random)
		return cannot("get random numbers", reply);
	own->qkey = random[0] & INT32_MAX;
	own->psn = random[1] & 0xffffff;
	return 0;
}

struct adapter *adapter_open(const struct wire_open *open, struct wire_reply *reply)
{
	struct adapter *adapter = calloc(1, sizeof *adapter);

	if (!adapter) {
		reply_set(reply, WIRE_ERROR, "out of memory");
		return NULL;
	}
	adapter->options = *open;
	reply_set(&adapter->trouble, WIRE_ERROR, "it has no partner yet");
	if (load(&adapter->verbs, reply) < 0 || open_device(adapter, reply) < 0 ||
	    adapter_find_address(adapter, reply) < 0 || make_buffers(adapter, reply) < 0 ||
	    make_queues(adapter, reply) < 0 || choose_keys(&adapter->own, reply) < 0) {
		free(adapter);
		return NULL;
	}
	reply->status = WIRE_OK;
	reply->endpoint = adapter->own;
	return adapter;
}
