/* Slurm's host lists, such as gpu[001-512,600],login1; also used for device names. Any thread. */
#ifndef RIPSTOP_BASE_HOSTLIST_H
#define RIPSTOP_BASE_HOSTLIST_H

#include "base/strlist.h"

#define HOSTLIST_NAME_MAX 255

/*
 * Appends the names, in the order written. Commas and white space separate them, and a name may
 * hold several ranges. A list that would take `names` past `limit` is refused before it is built.
 * Brackets that hold a colon are an IPv6 address, and stay as they are.
 */
int hostlist_expand(const char *list, size_t limit, struct strlist *names, struct error *err);
/* Writes the names as a host list. Sorts `names` and drops repeats. */
void hostlist_fold(struct strlist *names, struct buf *out);

/* Whether the host, written as in a URL, is this machine. It asks no name server. */
bool host_is_loopback(const char *host);

#endif
