/*
 * A client's file ID.json, from which the next agent takes the client over. It holds the client's
 * identity, and the watches that have been reported as stalled or suspended. The registry's thread.
 */
#ifndef RIPSTOP_WATCH_RECORD_H
#define RIPSTOP_WATCH_RECORD_H

#include "watch/client.h"

int watch_record_save(const struct watch_client *client, int folder, const char *boot);
/*
 * On failure it returns NULL. errno is then EPROTO if a newer agent wrote the record, and EINVAL or
 * ENOENT if the files are damaged or from an earlier boot.
 */
struct watch_client *watch_record_load(int folder, uint64_t session, const char *boot,
				       struct error *err);

#endif
