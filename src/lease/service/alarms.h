/*
 * Raises an alarm for each duty that `serve` fails at, and resolves it when the duty works again.
 * Notices wait in memory for a receiver that is down. One thread.
 */
#ifndef RIPSTOP_LEASE_SERVICE_ALARMS_H
#define RIPSTOP_LEASE_SERVICE_ALARMS_H

#include "alarm/receiver.h"
#include "lease/renewer.h"

struct duty_alarm {
	bool firing;
	int64_t since;		       /* wall clock */
	int64_t sent_at, refreshed_at; /* monotonic: the last notice to all, and to Alertmanager */
};

/* Start it as {0}. */
struct alarms {
	struct receiver *receivers;
	size_t count;
	int64_t lifetime; /* of a firing alarm in Alertmanager, unless it is sent again */
	struct duty_alarm duties[DUTY_COUNT];
};

int alarms_open(struct alarms *alarms, const struct lease_config *config, struct error *err);
/* Call it after each round. It queues what is due, and makes one blocking delivery to each. */
void alarms_update(struct alarms *alarms, const struct lease_renewer_status *status,
		   struct instant now, const atomic_bool *cancel);
void alarms_close(struct alarms *alarms);

#endif
