/* The attributes of RDMA netlink's answers. */
#include <stdlib.h>
#include <string.h>

#include "source/rdma/read_resources.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct nlmsghdr *message = calloc(1, MNL_ALIGN(sizeof *message + size));
	struct rdma_holders holders = {0};
	struct buf summary = {0};

	message->nlmsg_len = (uint32_t)(sizeof *message + size);
	memcpy(message + 1, data, size);
	rdma_read_summary(message, &summary);
	rdma_read_port_netdev(message, &summary);
	rdma_read_holders(message, &holders);
	netlink_text(netlink_find(message, 4, 3));
	buf_free(&summary);
	free(message);
	return 0;
}
