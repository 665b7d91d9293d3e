/*
 * Checks the TLS files each second on a thread, and gives changes to the server. The loop's thread.
 */
#ifndef RIPSTOP_AGENT_TLS_RELOAD_H
#define RIPSTOP_AGENT_TLS_RELOAD_H

#include "http/server.h"

/* The server must listen with these files already. From now on it does not read them itself. */
struct tls_reload *tls_reload_create(struct event_base *loop, struct http_server *server,
				     const struct http_tls *files, struct error *err);
void tls_reload_destroy(struct tls_reload *reload);

int tls_reload_status(const struct tls_reload *reload, json_t *status);

#endif
