/* Self-signed server certificates, as PEM. Any thread. */
#ifndef RIPSTOP_ADMIT_SERVICE_CERTIFICATE_H
#define RIPSTOP_ADMIT_SERVICE_CERTIFICATE_H

#include "base/buf.h"
#include "base/clock.h"

#define CERTIFICATE_LIFE (365 * DAY)

/* `name` is a host's name or address, and `now` is on the wall clock. */
int certificate_make(const char *name, int64_t now, struct buf *cert, struct buf *key,
		     struct error *err);
/* Whether the two belong together, are for `name`, and have not expired by `until`. */
bool certificate_is_valid(const char *cert, const char *key, const char *name, int64_t until);

#endif
