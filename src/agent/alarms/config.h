/* The `alarms` key of the agent's config file. Any thread. */
#ifndef RIPSTOP_AGENT_ALARMS_CONFIG_H
#define RIPSTOP_AGENT_ALARMS_CONFIG_H

#include "alarm/receiver.h"
#include "alarm/table.h"

struct alarms_config {
	struct alarm_table_rules rules;
	json_t *labels; /* the operator's, which every alarm gets */
	struct receiver *receivers;
	size_t receiver_count;
};

/* Takes a zeroed config, and a `map` that may be NULL. Free the config after a failure too. */
int alarms_config_parse(struct alarms_config *config, const struct yaml *map, struct error *err);
void alarms_config_free(struct alarms_config *config);

#endif
