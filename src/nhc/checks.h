/* Translates one of NHC's checks into keys of a spec. Pure. Any thread. */
#ifndef RIPSTOP_NHC_CHECKS_H
#define RIPSTOP_NHC_CHECKS_H

#include "base/json.h"
#include "base/strlist.h"

struct nhc_check {
	const struct strlist *words; /* the check's name, and its arguments */
	const char *group_suffix;    /* keeps the groups of different host patterns apart */

	/* Results. */
	json_t *keys;	   /* an object that the caller made, which gets the spec's keys */
	const char *mount; /* NHC passes the check unless this path is a mount point; or NULL */
	char omitted[96];  /* the options that the keys do not cover, or "" */
};

/* Fails, with the reason, if the spec has nothing for the check. errno is ENOMEM for that cause. */
int nhc_translate(struct nhc_check *check, struct error *err);

#endif
