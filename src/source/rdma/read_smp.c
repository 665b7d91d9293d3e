#include "source/rdma/read_neighbour.h"

#if !__has_include(<infiniband/mad.h>)
int neighbour_by_smp(const char *device, int port, struct buf *out)
{
	return -1;
}
#else

#include <endian.h>
#include <infiniband/mad.h>
#include <inttypes.h>
#include <string.h>

enum { TIMEOUT_MS = 200, NODE_GUID_AT = 12, LOCAL_PORT_AT = 36 };

struct ibmad {
	__typeof__(mad_rpc_open_port) *mad_rpc_open_port;
	__typeof__(mad_rpc_close_port) *mad_rpc_close_port;
	__typeof__(smp_query_via) *smp_query_via;
};

static bool load(struct ibmad *ibmad)
{
	void *library = dlopen("libibmad.so.5", RTLD_NOW | RTLD_NODELETE);
	bool complete = library && LOAD_FUNCTION(library, ibmad, mad_rpc_open_port) &&
			LOAD_FUNCTION(library, ibmad, mad_rpc_close_port) &&
			LOAD_FUNCTION(library, ibmad, smp_query_via);

	if (library)
		dlclose(library);
	return complete;
}

/* A directed route needs no LID, so it works before the subnet manager has configured the port. */
static bool query(const struct ibmad *ibmad, struct ibmad_port *from, int port, unsigned attribute,
		  uint8_t *data)
{
	ib_portid_t one_hop = {
		.drpath = {.cnt = 1, .p = {0, (uint8_t)port}, .drslid = 0xffff, .drdlid = 0xffff}};

	return ibmad->smp_query_via(data, &one_hop, attribute, 0, TIMEOUT_MS, from);
}

int neighbour_by_smp(const char *device, int port, struct buf *out)
{
	int classes[] = {IB_SMI_CLASS, IB_SMI_DIRECT_CLASS};
	uint8_t info[IB_SMP_DATA_SIZE] = {0}, name[IB_SMP_DATA_SIZE + 1] = {0};
	struct ibmad_port *from;
	struct ibmad ibmad;
	bool answered;
	uint64_t guid;

	if (!load(&ibmad) || !(from = ibmad.mad_rpc_open_port((char *)device, port, classes, 2)))
		return -1;
	answered = query(&ibmad, from, port, IB_ATTR_NODE_INFO, info) &&
		   query(&ibmad, from, port, IB_ATTR_NODE_DESC, name);
	ibmad.mad_rpc_close_port(from);
	if (!answered)
		return -1;
	memcpy(&guid, info + NODE_GUID_AT, sizeof guid);
	buf_clean(out, (const char *)name);
	buf_printf(out, "\n0x%016" PRIx64 "\n%u\n", be64toh(guid), info[LOCAL_PORT_AT]);
	return 0;
}

#endif
