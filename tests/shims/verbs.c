/*
 * A stand-in for libibverbs, which joins the ports of simulated nodes into a fabric, across
 * processes. tests/harness/fabric.py sets it up, and lists the settings.
 *
 * NODE/verbs/DEVICE is a link to FABRIC/ID, which holds that port's settings. They are read when
 * the port is opened, and again with the partner's at each connection. The ID is the port's LID,
 * and the end of its GIDs. Datagrams go through the FIFO FABRIC/ID.in, and the region that is open
 * to others is the file FABRIC/ID.memory. The adapter's clock is simulated, so bandwidth and
 * latency are exact on a busy host. A process may open one port.
 */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#undef ibv_query_port
#undef ibv_get_device_list

enum { MOST_DEVICES = 80, RING = 4096, FIRST_QP = 0x100, COPIED_WRITES = 16 };
enum { SEND_TIME = 500, ROUND_TRIP = 3500, CLOCK_KHZ = 500000 }; /* so latency is 1.5 us */

struct settings {
	int id, island, mtu, blocked, corrupt, dead, delay, iwarp, nap, no_arp, no_clock, sm_lid;
	int away, irdma, pkeys[4];
	double loss, gbps;
	char hang[16], crash[16];
};

struct datagram {
	uint32_t qp, qkey, pkey, length;
	char start[48];
};

struct done {
	uint64_t id, ticks;
	enum ibv_wc_status status;
	uint32_t length;
};

static struct {
	char device[PATH_MAX], fabric[PATH_MAX];
	struct settings own, partner;
	struct verbs_context verbs;
	struct ibv_cq_ex cq;
	struct ibv_comp_channel channel;
	int outbox, partner_memory;
	uint32_t qps, datagram_qp, qkey, pkey, datagrams, writes;
	double now, gbps, owed_loss, idle;
	bool spoilt;
	struct done done[RING], current;
	struct {
		uint64_t id, address;
	} receives[RING];
	unsigned done_in, done_out, receives_in, receives_out;
} port = {.outbox = -1, .partner_memory = -1, .now = 2 * (UINT32_MAX - 1e6)}; /* it soon wraps */

static int open_in_fabric(int id, const char *suffix, int flags)
{
	char path[PATH_MAX + 32];

	snprintf(path, sizeof path, "%s/%d%s", port.fabric, id, suffix);
	return open(path, flags | O_CLOEXEC, 0600);
}

#define LOG(...)                                                                             \
	do {                                                                                 \
		int fd = open_in_fabric(port.own.id, ".log", O_WRONLY | O_CREAT | O_APPEND); \
		dprintf(fd, __VA_ARGS__);                                                    \
		close(fd);                                                                   \
	} while (0)

static struct settings read_settings(int fd)
{
	struct settings s = {.mtu = INT_MAX, .sm_lid = 1, .pkeys = {0xffff}};
	FILE *file = fdopen(fd, "r");
	char line[128];

	while (file && fgets(line, sizeof line, file)) {
#define NUMBER(name) sscanf(line, #name " %i", &s.name)
		/* NOLINTBEGIN(cert-err34-c) */
		(void)(NUMBER(id) || NUMBER(island) || NUMBER(mtu) || NUMBER(blocked) ||
		       NUMBER(corrupt) || NUMBER(dead) || NUMBER(delay) || NUMBER(iwarp) ||
		       NUMBER(nap) || NUMBER(no_arp) || NUMBER(no_clock) || NUMBER(sm_lid) ||
		       NUMBER(away) || NUMBER(irdma) || sscanf(line, "loss %lf", &s.loss) ||
		       sscanf(line, "gbps %lf", &s.gbps) || sscanf(line, "hang %15s", s.hang) ||
		       sscanf(line, "crash %15s", s.crash) ||
		       sscanf(line, "pkeys %i %i %i %i", s.pkeys, s.pkeys + 1, s.pkeys + 2,
			      s.pkeys + 3));
		/* NOLINTEND(cert-err34-c) */
	}
	if (file)
		fclose(file);
	return s;
}

static void reach(const char *step)
{
	if (strcmp(port.own.crash, step) == 0)
		raise(SIGKILL);
	if (strcmp(port.own.hang, step) == 0)
		LOG("hangs\n");
	while (strcmp(port.own.hang, step) == 0)
		pause();
}

static char sysfs_letter(const char *name)
{
	char path[2 * PATH_MAX], letter = 0;
	int fd;

	snprintf(path, sizeof path, "%s/ports/1/%s", port.device, name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (read(fd, &letter, 1) != 1)
		letter = 0;
	close(fd);
	return letter;
}

static bool is_roce(void)
{
	return sysfs_letter("link_layer") == 'E';
}

struct ibv_device **ibv_get_device_list(int *num_devices)
{
	static struct ibv_device devices[MOST_DEVICES], *list[MOST_DEVICES + 1];
	const char *sys = getenv("SYSFS_PATH");
	char path[PATH_MAX];

	for (int i = 0, found = 0; i < MOST_DEVICES; i++) {
		struct ibv_device *device = &devices[i];
		struct settings settings;

		snprintf(path, sizeof path, "%s/../verbs/mlx5_%d", sys, i);
		if (!(settings = read_settings(open(path, O_RDONLY | O_CLOEXEC))).id)
			continue;
		device->transport_type = settings.iwarp ? IBV_TRANSPORT_IWARP : IBV_TRANSPORT_IB;
		snprintf(device->name, sizeof device->name, "mlx5_%d", i);
		snprintf(device->ibdev_path, sizeof device->ibdev_path,
			 "%s/class/infiniband/mlx5_%d", sys, i);
		list[found++] = device;
	}
	return list;
}

static void complete(uint64_t id, double time, enum ibv_wc_status status, uint32_t length)
{
	port.now += time;
	port.done[port.done_in++ % RING] =
		(struct done){id, (uint64_t)(port.now / 2) & UINT32_MAX, status, length};
}

static bool is_cut(void)
{
	const struct settings *a = &port.own, *b = &port.partner;

	return a->dead || b->dead || a->island != b->island || a->blocked == b->id ||
	       b->blocked == a->id;
}

/* Loss is at even intervals, on the way to the lossy port. */
static void send_datagram(const struct ibv_send_wr *wr)
{
	struct datagram datagram = {wr->wr.ud.remote_qpn, wr->wr.ud.remote_qkey, port.pkey,
				    wr->sg_list->length};

	reach("ping");
	if (!port.datagrams++)
		usleep((unsigned)port.own.nap * 1000);
	memcpy(datagram.start, (void *)wr->sg_list->addr, sizeof datagram.start);
	complete(wr->wr_id, SEND_TIME, IBV_WC_SUCCESS, 0);
	if ((port.owed_loss += port.partner.loss) >= 100)
		port.owed_loss -= 100;
	else if (!is_cut() && (int)datagram.length <= port.own.mtu &&
		 (int)datagram.length <= port.partner.mtu &&
		 write(port.outbox, &datagram, sizeof datagram) < 0)
		errno = 0; /* a full queue drops it */
}

static void log_time(const char *what)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	LOG("%s %lld.%09ld\n", what, (long long)now.tv_sec, now.tv_nsec);
}

static void transfer(const struct ibv_send_wr *wr)
{
	char *data = (char *)wr->sg_list->addr;
	uint32_t length = wr->sg_list->length;
	off_t offset =
		(off_t)(wr->wr.rdma.remote_addr - ((uint64_t)wr->wr.rdma.rkey << 12 & UINT32_MAX)) &
		UINT32_MAX;
	bool done = true;

	port.now += port.idle;
	port.idle = 0;
	if (!port.writes)
		log_time("writes");

	if (wr->opcode == IBV_WR_RDMA_READ) {
		log_time("reads");
		done = pread(port.partner_memory, data, length, offset) == length;
		data[length / 2] ^= port.own.corrupt || port.partner.corrupt;
	} else if (port.writes++ < COPIED_WRITES) {
		reach("write");
		done = pwrite(port.partner_memory, data, length, offset) == length;
	}
	complete(wr->wr_id, length * 8.0 / port.gbps, done ? IBV_WC_SUCCESS : IBV_WC_REM_ACCESS_ERR,
		 0);
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	if (qp->state != IBV_QPS_RTS)
		return EINVAL;
	(qp->qp_type == IBV_QPT_UD ? send_datagram : transfer)(wr);
	return 0;
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	port.receives[port.receives_in % RING].id = wr->wr_id;
	port.receives[port.receives_in++ % RING].address = wr->sg_list->addr;
	return qp->state == IBV_QPS_RESET ? EINVAL : 0;
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	struct datagram in;

	while (port.done_in == port.done_out) {
		if (read(port.channel.fd, &in, sizeof in) != sizeof in)
			return ENOENT;
		if (in.qp != port.datagram_qp || in.qkey != port.qkey ||
		    (in.pkey ^ port.pkey) & 0x7fff || !((in.pkey | port.pkey) & 0x8000) ||
		    port.receives_in == port.receives_out)
			continue;
		memcpy((char *)port.receives[port.receives_out % RING].address + 40, in.start,
		       sizeof in.start);
		complete(port.receives[port.receives_out++ % RING].id, ROUND_TRIP, IBV_WC_SUCCESS,
			 in.length + 40);
	}
	port.current = port.done[port.done_out++ % RING];
	if (port.writes && port.done_out % 1000 == 0)
		port.idle = port.own.away * 1000.0;
	cq->wr_id = port.current.id;
	cq->status = port.current.status;
	return 0;
}

static int poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *wc)
{
	if (start_poll(&port.cq, NULL))
		return 0;
	*wc = (struct ibv_wc){port.current.id, port.current.status,
			      .byte_len = port.current.length};
	return 1;
}

static void end_poll(struct ibv_cq_ex *cq)
{
}

static uint32_t read_byte_len(struct ibv_cq_ex *cq)
{
	return port.current.length;
}

static uint64_t read_completion_ts(struct ibv_cq_ex *cq)
{
	return port.current.ticks;
}

static int req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
	return 0;
}

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	port.cq = (struct ibv_cq_ex){context, .start_poll = start_poll, .end_poll = end_poll,
				     .read_byte_len = read_byte_len,
				     .read_completion_ts = read_completion_ts};
	return &port.cq;
}

static int query_device_ex(struct ibv_context *context,
			   const struct ibv_query_device_ex_input *input,
			   struct ibv_device_attr_ex *attr, size_t size)
{
	attr->hca_core_clock = port.own.no_clock ? 0 : CLOCK_KHZ;
	attr->completion_timestamp_mask = UINT32_MAX;
	return 0;
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	char link[PATH_MAX];

	snprintf(link, sizeof link, "%s/../verbs/%s", getenv("SYSFS_PATH"), device->name);
	if (!realpath(link, port.fabric))
		return NULL;
	port.own = read_settings(open(link, O_RDONLY | O_CLOEXEC));
	*strrchr(port.fabric, '/') = '\0';
	snprintf(port.device, sizeof port.device, "%s", device->ibdev_path);
	LOG("open pid=%d\n", getpid());
	reach("open");
	port.channel.fd = open_in_fabric(port.own.id, ".in", O_RDWR | O_NONBLOCK);
	port.verbs = (struct verbs_context){
		.query_device_ex = query_device_ex,
		.create_cq_ex = create_cq_ex,
		.sz = sizeof port.verbs,
		.context = {device,
			    {.poll_cq = poll_cq,
			     .req_notify_cq = req_notify_cq,
			     .post_send = post_send,
			     .post_recv = post_recv},
			    .abi_compat = __VERBS_ABI_IS_EXTENDED},
	};
	return &port.verbs.context;
}

int ibv_query_port(struct ibv_context *context, uint8_t port_num,
		   struct _compat_ibv_port_attr *port_attr)
{
	*(struct ibv_port_attr *)port_attr = (struct ibv_port_attr){
		.state = (enum ibv_port_state)(sysfs_letter("state") - '0'),
		.active_mtu = IBV_MTU_4096,
		.gid_tbl_len = 8,
		.pkey_tbl_len = 4,
		.lid = is_roce() ? 0 : (uint16_t)port.own.id,
		.sm_lid = (uint16_t)port.own.sm_lid,
		.link_layer = is_roce() ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND,
	};
	return 0;
}

int ibv_query_pkey(struct ibv_context *context, uint8_t port_num, int index, __be16 *pkey)
{
	*pkey = htobe16((uint16_t)port.own.pkeys[index]);
	return 0;
}

/* As mlx5 lists them: link-local v1 and v2, then IPv4 v1 and v2. */
int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port_num, uint32_t index,
		      struct ibv_gid_entry *entry, uint32_t flags, size_t size)
{
	*entry = (struct ibv_gid_entry){.gid_type = !is_roce()	? IBV_GID_TYPE_IB
						    : index % 2 ? IBV_GID_TYPE_ROCE_V2
								: IBV_GID_TYPE_ROCE_V1};
	entry->gid.global.subnet_prefix = htobe64(index < 2 ? UINT64_C(0xfe80) << 48 : 0);
	entry->gid.global.interface_id = htobe64((index < 2 ? 0 : 0xffffc6120000) | port.own.id);
	return index < (is_roce() ? 4 : 1) ? 0 : ENODATA;
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	static struct ibv_pd pd;

	return &pd;
}

/* The key is the page at which the region starts, so that a writer can work out its offset. */
struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *address, size_t length, uint64_t iova,
				unsigned access)
{
	static struct ibv_mr regions[2];
	bool remote = access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ);

	LOG("region length=%zu remote=%d\n", length, remote);
	if (remote)
		close(open_in_fabric(port.own.id, ".memory", O_RDWR | O_CREAT | O_TRUNC));
	regions[remote] =
		(struct ibv_mr){.addr = address, .length = length, .rkey = (uint32_t)(iova >> 12)};
	return &regions[remote];
}

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
	return &port.channel;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
			     struct ibv_comp_channel *channel, int vector)
{
	return ibv_cq_ex_to_cq(create_cq_ex(context, NULL));
}

int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
	return 0;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	static struct ibv_qp qps[32];
	struct ibv_qp *qp = &qps[port.qps];

	*qp = (struct ibv_qp){&port.verbs.context, .qp_num = FIRST_QP + port.qps++,
			      .qp_type = attr->qp_type};
	return qp;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	if (attr->qp_state != IBV_QPS_RESET && attr->qp_state != IBV_QPS_ERR &&
	    attr->qp_state != qp->state + 1)
		return EINVAL;
	port.spoilt |= port.own.irdma && attr->qp_state == IBV_QPS_RESET;
	if (port.spoilt && attr->qp_state == IBV_QPS_INIT)
		return EINVAL;
	qp->state = attr->qp_state;
	if (qp->qp_type == IBV_QPT_UD && qp->state == IBV_QPS_INIT) {
		port.datagram_qp = qp->qp_num;
		port.qkey = attr->qkey;
		port.pkey = (uint32_t)port.own.pkeys[attr->pkey_index];
		port.receives_out = port.receives_in;
	}
	if (mask & IBV_QP_AV)
		LOG("connect pkey=%#x sl=%d global=%d gid=%d class=%d mtu=%d\n",
		    port.own.pkeys[attr->pkey_index], attr->ah_attr.sl, attr->ah_attr.is_global,
		    attr->ah_attr.grh.sgid_index, attr->ah_attr.grh.traffic_class,
		    128 << attr->path_mtu);
	return 0;
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	static struct ibv_ah ah;
	int id = is_roce() ? (int)(be64toh(attr->grh.dgid.global.interface_id) & 0xffff)
			   : attr->dlid;

	port.own = read_settings(open_in_fabric(port.own.id, "", O_RDONLY));
	port.partner = read_settings(open_in_fabric(id, "", O_RDONLY));
	reach("connect");
	usleep((unsigned)port.own.delay * 1000);
	close(port.outbox);
	close(port.partner_memory);
	port.outbox = open_in_fabric(id, ".in", O_RDWR | O_NONBLOCK);
	port.partner_memory = open_in_fabric(id, ".memory", O_RDWR);
	port.gbps = port.own.gbps < port.partner.gbps ? port.own.gbps : port.partner.gbps;
	port.writes = 0;
	errno = ETIMEDOUT;
	return port.own.no_arp || port.partner.no_arp ? NULL : &ah;
}

int ibv_destroy_ah(struct ibv_ah *ah)
{
	return 0;
}

const char *ibv_wc_status_str(enum ibv_wc_status status)
{
	return "remote access error";
}
