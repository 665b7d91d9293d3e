/* Translates the host pattern of an nhc.conf line into a spec's `match.host`. Pure. Any thread. */
#ifndef RIPSTOP_NHC_HOSTS_H
#define RIPSTOP_NHC_HOSTS_H

#include "base/buf.h"

/*
 * Takes a glob, a {range} or a /regular expression/, and appends a host list that selects the same
 * names. "*" stands for every host. Fails, with the reason, if no host list is equivalent.
 */
int nhc_hosts(const char *pattern, struct buf *list, struct error *err);

#endif
