/* Finds parts by what an operator has at hand. Any thread. */
#ifndef RIPSTOP_TICKET_SUBJECT_H
#define RIPSTOP_TICKET_SUBJECT_H

#include "base/json.h"

enum naming {
	NAMES_NOTHING,
	NAMES_PLACE, /* a port, an address or an index, which one part after another may have had */
	NAMES_PART,  /* a serial number or a UUID */
};

enum naming subject_names(const char *subject, const json_t *part);
/* Says that no part has this name, and which names there are. Returns -1. */
int subject_refuse(const char *subject, const json_t *parts, struct error *err);

#endif
