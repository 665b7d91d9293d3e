/* Takes the place of the other verbs_*.c in a build without libibverbs's headers. */
#include "probe/verbs.h"

struct adapter *adapter_open(const struct wire_open *open, struct wire_reply *reply)
{
	reply->status = WIRE_ERROR;
	error_set(&reply->why, "this Ripstop was built without the headers of libibverbs");
	return NULL;
}

void adapter_connect(struct adapter *adapter, const struct probe_endpoint *partner,
		     struct wire_reply *reply)
{
}

void adapter_run(struct adapter *adapter, struct wire_reply *reply)
{
}

void adapter_check(struct adapter *adapter, struct wire_reply *reply)
{
}

void adapter_idle(struct adapter *adapter, int fd)
{
}
