/* A port that is open for a probe. Only a helper process may use this, from its main thread. */
#ifndef RIPSTOP_PROBE_VERBS_H
#define RIPSTOP_PROBE_VERBS_H

#include "probe/wire.h"

/* Gives the port's endpoint in the reply, or returns NULL and says why there. */
struct adapter *adapter_open(const struct wire_open *open, struct wire_reply *reply);
/* Forgets the last partner. If the fabric cannot reach the new one, adapter_run says so. */
void adapter_connect(struct adapter *adapter, const struct probe_endpoint *partner,
		     struct wire_reply *reply);
/* Pings the partner, and then writes to it. */
void adapter_run(struct adapter *adapter, struct wire_reply *reply);
/* Says whether this end has been able to answer pings since it was connected. */
void adapter_check(struct adapter *adapter, struct wire_reply *reply);
/* Answers the partner's pings until `fd` is readable. */
void adapter_idle(struct adapter *adapter, int fd);

#endif
