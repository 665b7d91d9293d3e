/* A process's PMIx heartbeat monitors, each a watch, and the thread that raises their events. */
#ifndef RIPSTOP_PLUGINS_PMIX_MONITORS_H
#define RIPSTOP_PLUGINS_PMIX_MONITORS_H

#include <pmix.h>
#include <stdbool.h>

#define MONITORS_MAX 256
/* An internal status: pass the call on to the real library. */
#define PASS_ON (PMIX_EXTERNAL_ERR_BASE - 1)

struct monitor_request {
	const char *id; /* or NULL */
	uint32_t seconds, drops;
	pmix_data_range_t range;
};

/* Any thread may call these. PASS_ON means that there is no agent. */
pmix_status_t monitors_start(const struct monitor_request *request);
/* Cancels the monitors with that id, or all for NULL. Returns how many it cancelled. */
int monitors_cancel(const char *id);
/* No event is raised between a call with true and one with false. */
void monitors_hold_events(bool hold);
/* Beats every monitor. Returns whether this process has ever had one of Ripstop's. */
bool monitors_beat(void);

#endif
