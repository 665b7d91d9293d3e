/*
 * What one commit stores, and its outcome. The loop's thread fills a batch and hands it to the
 * writer's thread, which hands it back. Only its current owner may touch it.
 */
#ifndef RIPSTOP_JOURNAL_BATCH_H
#define RIPSTOP_JOURNAL_BATCH_H

#include "journal/types.h"

struct batch {
	json_t *events;	 /* a list, in the order of their ids */
	json_t *values;	 /* every key, with its JSON text, or null if it was removed */
	int64_t last_id; /* the highest id in use; raised by events that the commit itself adds */
	int64_t wall;
	bool expire; /* delete old events even if there is nothing to store */
	bool has_summary;
	char summary[JOURNAL_SUMMARY_SIZE];

	struct journal_damage damage; /* the commit adds what it finds */
	int64_t stored_id;	      /* the highest id that the file has held */
	bool failed;
	struct error failure;
};

/* Returns a value in the form that `values` holds, or NULL without memory. */
json_t *batch_encode_value(const json_t *value);
/* Counts the damage, and adds the event journal_damaged. */
int batch_add_damage(struct batch *batch, const char *message, struct error *err);

#endif
