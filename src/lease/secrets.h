/*
 * Carries cookies' secrets from `serve` to a job's tasks, in a MUNGE credential that only the job's
 * user can decode. `socket` is MUNGE's, and may be NULL. The calls block. Any thread.
 */
#ifndef RIPSTOP_LEASE_SECRETS_H
#define RIPSTOP_LEASE_SECRETS_H

#include "lease/note.h"

#define SECRETS_PATH "/v1/secrets"

/* Appends the credential. */
int secrets_seal(const struct lease *lease, const char *socket, const atomic_bool *cancel,
		 struct buf *out, struct error *err);
/* Gets the credential from `server`, checks who made it, and appends the secrets between commas. */
int secrets_fetch(const char *server, const char *socket, const struct lease_note *note,
		  struct buf *out, struct error *err);

#endif
