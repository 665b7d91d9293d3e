/* A device's objects, and the jobs that use it, over RDMA netlink. */
#include <inttypes.h>
#include <rdma/rdma_netlink.h>
#include <string.h>

#include "base/array.h"
#include "base/root.h"
#include "base/text.h"
#include "model/finding.h"
#include "reader/values.h"
#include "source/rdma/read_job_name.h"
#include "source/rdma/read_resources.h"

/* The kernel starts from the top for each message of a list, so a long one takes quadratic time. */
enum { MOST_LISTED = 4096 };

struct question {
	struct reader *reader;
	struct rdma_query *query;
	const char *device;
};

static int read_index(const struct nlmsghdr *message, void *arg)
{
	struct question *question = arg;
	int64_t index = netlink_number(netlink_find(message, 0, RDMA_NLDEV_ATTR_DEV_INDEX));

	if (index != UNKNOWN &&
	    text_equal(netlink_text(netlink_find(message, 0, RDMA_NLDEV_ATTR_DEV_NAME)),
		       question->device))
		*question->query = (struct rdma_query){.found = true, .index = (uint32_t)index};
	return MNL_CB_OK;
}

static int ask(struct question *question, unsigned command, unsigned flags, mnl_cb_t each,
	       void *arg)
{
	_Alignas(struct nlmsghdr) char space[NETLINK_REQUEST_SIZE] = {0};
	struct nlmsghdr *request =
		netlink_request(space, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), flags);

	if (command != RDMA_NLDEV_CMD_GET)
		mnl_attr_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, question->query->index);
	return netlink_ask(NETLINK_RDMA, request, each, arg);
}

int rdma_read_summary(const struct nlmsghdr *message, void *out)
{
	const struct nlattr *summary = netlink_find(message, 0, RDMA_NLDEV_ATTR_RES_SUMMARY),
			    *entry;

	if (!summary)
		return MNL_CB_OK;
	mnl_attr_for_each_nested (entry, summary) {
		int64_t count = netlink_number(
			netlink_find_in(entry, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR));

		if (count != UNKNOWN)
			buf_printf(out, "%s %" PRId64 "\n",
				   netlink_text(netlink_find_in(
					   entry, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME)),
				   count);
	}
	return MNL_CB_OK;
}

static bool find_index(struct question *question)
{
	if (!question->query->found)
		ask(question, RDMA_NLDEV_CMD_GET, NLM_F_DUMP, read_index, question);
	return question->query->found;
}

static int ask_summary(void *arg, struct buf *out)
{
	return find_index(arg) ? ask(arg, RDMA_NLDEV_CMD_RES_GET, 0, rdma_read_summary, out) : -1;
}

int rdma_read_port_netdev(const struct nlmsghdr *message, void *out)
{
	const char *name = netlink_text(netlink_find(message, 0, RDMA_NLDEV_ATTR_NDEV_NAME));
	int64_t port = netlink_number(netlink_find(message, 0, RDMA_NLDEV_ATTR_PORT_INDEX));

	if (name[0] && port != UNKNOWN)
		buf_printf(out, "%s %" PRId64 "\n", name, port);
	return MNL_CB_OK;
}

static int ask_netdevs(void *arg, struct buf *out)
{
	if (!find_index(arg))
		return -1;
	return ask(arg, RDMA_NLDEV_CMD_PORT_GET, NLM_F_DUMP, rdma_read_port_netdev, out);
}

int netlink_port_netdevs(struct reader *reader, struct rdma_query *query, const char *device,
			 struct buf *out)
{
	char key[128];

	TEXT_FORMAT(key, "infiniband/%s/netdevs", device);
	return reader_probe(reader, key, ask_netdevs, &(struct question){reader, query, device},
			    out);
}

int rdma_read_holders(const struct nlmsghdr *message, void *holders)
{
	const struct nlattr *table = netlink_find(message, 0, RDMA_NLDEV_ATTR_RES_PD), *entry;
	struct rdma_holders *found = holders;

	if (!table)
		return MNL_CB_OK;
	mnl_attr_for_each_nested (entry, table) {
		/* The kernel's own domains have no pid. */
		int64_t pid = netlink_number(netlink_find_in(entry, RDMA_NLDEV_ATTR_RES_PID));
		size_t i = 0;

		while (i < found->count && found->pids[i] != pid)
			i++;
		if (pid > 0 && i == found->count && i < COUNT(found->pids))
			found->pids[found->count++] = pid;
		found->listed++;
	}
	return found->listed < MOST_LISTED ? MNL_CB_OK : MNL_CB_STOP;
}

/*
 * Every process with a queue pair has a protection domain. Listing domains costs no firmware
 * command, while listing queue pairs costs one for each (fill_res_qp_entry in
 * drivers/infiniband/core/nldev.c).
 */
static int ask_jobs(void *arg, struct buf *out)
{
	struct question *question = arg;
	struct rdma_holders holders = {0};

	if (ask(question, RDMA_NLDEV_CMD_RES_PD_GET, NLM_F_DUMP, rdma_read_holders, &holders) < 0)
		return -1;
	for (size_t i = 0; i < holders.count; i++) {
		char job[64];

		if (is_probe_helper(question->reader->tree->root, holders.pids[i]))
			continue;
		job_name_of(question->reader->tree->root, holders.pids[i], job, sizeof job);
		buf_printf(out, "%s\n", job);
	}
	return 0;
}

static void read_jobs(struct question *question, struct device *device)
{
	struct buf answer = {0};
	char key[128], *rest;

	TEXT_FORMAT(key, "infiniband/%s/jobs", device->name);
	if (reader_probe(question->reader, key, ask_jobs, question, &answer) == 0) {
		rest = answer.data;
		for (char *job; (job = strsep(&rest, " \n"));) {
			text_clean(job);
			WORDS_ADD(device->jobs, job);
		}
	}
	buf_free(&answer);
}

void netlink_resources(struct reader *reader, struct rdma_query *query, struct device *device,
		       bool afresh)
{
	struct question question = {reader, query, device->name};
	int64_t queue_pairs = device->resources[RES_QP], domains = device->resources[RES_PD];
	struct buf answer = {0};
	char key[128], name[32];
	const char *at;
	uint64_t count;

	for (int i = 0; i < RESOURCE_COUNT; i++)
		device->resources[i] = UNKNOWN;
	TEXT_FORMAT(key, "infiniband/%s/resources", device->name);
	at = reader_probe(reader, key, ask_summary, &question, &answer) < 0 ? ""
									    : buf_text(&answer);
	while (value_next_pair(&at, name, sizeof name, &count))
		for (int i = 0; i < RESOURCE_COUNT; i++)
			if (text_equal(resource_names[i], name) && count <= INT64_MAX)
				device->resources[i] = (int64_t)count;
	buf_free(&answer);
	if (!afresh && device->resources[RES_QP] == queue_pairs &&
	    device->resources[RES_PD] == domains)
		return;
	device->jobs[0] = '\0';
	if (device->resources[RES_QP] > 0)
		read_jobs(&question, device);
}
