/*
 * The content of alarms. A description is {"labels", "annotations"}, both maps of strings. A notice
 * is one message to the receivers: a description with "id", "status" ("firing" or "resolved"),
 * "since", "time", "repeat" and "quiet". A quiet notice only keeps Alertmanager up to date, and is
 * not sent to webhooks. Any thread.
 */
#ifndef RIPSTOP_ALARM_ALARM_H
#define RIPSTOP_ALARM_ALARM_H

#include "model/event.h"

#define ALARM_UNKNOWN "RipstopVerdictUnknown"

/* Each returns a description, or NULL without memory. */
json_t *alarm_of_finding(const struct finding *finding);
json_t *alarm_of_unknown(const char *reason);
/* For an event that starts an alarm: see event_start_alarm. */
json_t *alarm_of_event(const json_t *event);
/*
 * Returns a copy of the event. If the event is from enforcement or a watch and the node has lost a
 * link, or else a mount, its alarm gets that finding's labels, so that a receiver can group it with
 * its cause. `judgement` may be NULL.
 */
json_t *alarm_with_lost_link(const json_t *event, const struct judgement *judgement);
/* The value of one label of a description, or "". */
const char *alarm_label(const json_t *description, const char *name);
/* The labels that identify the machine, plus the operator's `extra`, which may be NULL. */
json_t *alarm_node_labels(const struct snapshot *snapshot, const json_t *extra);

/* The body for Alertmanager's API, which keeps a firing alarm active until `expires`. */
void alarm_for_alertmanager(struct buf *out, const json_t *notice, int64_t expires);
/* The body for a webhook: one flat object. */
void alarm_for_webhook(struct buf *out, const json_t *notice);

#endif
