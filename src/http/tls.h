/* A listener's certificate, which follows its files. Any thread, one at a time for each. */
#ifndef RIPSTOP_HTTP_TLS_H
#define RIPSTOP_HTTP_TLS_H

#include <openssl/ssl.h>

#include "http/server.h"

struct tls;

struct tls *tls_create(const struct http_tls *files, struct error *err);
void tls_destroy(struct tls *tls);
/*
 * Loads the files again if they changed. After a bad change it fails once, and keeps the old
 * certificate.
 */
int tls_load_changes(struct tls *tls, struct error *err);
/* The same, at most once a second. */
int tls_refresh(struct tls *tls, int64_t now, struct error *err);
/* Takes on what `from` has loaded. After that, tls_refresh does nothing. */
void tls_share(struct tls *tls, const struct tls *from);
/* The server's side of a connection, which keeps the certificate that it began with; or NULL. */
SSL *tls_accept(struct tls *tls, int fd);

#endif
