/* Tells Alertmanager and webhooks of the duties at which `serve` fails. Blocks; one thread. */
#ifndef RIPSTOP_LEASE_SERVICE_ALARMS_H
#define RIPSTOP_LEASE_SERVICE_ALARMS_H

#include "lease/renewer.h"

/* Start it as {0}. */
struct alarms {
	struct receiver *receivers;
	size_t count;
	int64_t lifetime; /* of a firing alarm in Alertmanager, unless it is sent again */
};

int alarms_open(struct alarms *alarms, const struct lease_config *config, struct error *err);
/* Call it after each round. What a receiver did not take is logged, and sent again next time. */
void alarms_tell(struct alarms *alarms, const struct lease_renewer_status *status, struct instant now,
		 const atomic_bool *cancel);
void alarms_close(struct alarms *alarms);

#endif
