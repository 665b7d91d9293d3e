#include "http/tls.h"

#include <openssl/err.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/hash.h"

enum { CERT, KEY, CLIENT_CA, FILE_COUNT };

struct tls {
	char *paths[FILE_COUNT];
	SSL_CTX *context;
	uint64_t loaded, refused; /* stamps of the files */
	int64_t checked_at;
	bool shared; /* the context comes from tls_share */
};

/* Changes whenever a file does, also by the swap of links with which Kubernetes renews a secret. */
static uint64_t stamp(const struct tls *tls)
{
	uint64_t hash = HASH64_START;

	for (int i = 0; i < FILE_COUNT; i++) {
		struct stat file;

		if (!tls->paths[i] || stat(tls->paths[i], &file) < 0)
			continue;
		hash = hash64_integer(hash, file.st_ino);
		hash = hash64_integer(hash, (uint64_t)file.st_size);
		hash = hash64_integer(hash, (uint64_t)file.st_ctim.tv_sec);
		hash = hash64_integer(hash, (uint64_t)file.st_ctim.tv_nsec);
	}
	return hash;
}

static int refuse(const char *path, const char *expected, struct error *err)
{
	unsigned long code = ERR_get_error();
	const char *why = ERR_GET_LIB(code) == ERR_LIB_SYS ? strerror(ERR_GET_REASON(code))
							   : ERR_reason_error_string(code);

	ERR_clear_error();
	return error_set(err, "%s: expected %s: %s", path, expected, why ? why : "unreadable");
}

static int read_files(SSL_CTX *context, char *const *paths, struct error *err)
{
	/* An empty password, or OpenSSL would ask for one on the terminal. */
	SSL_CTX_set_default_passwd_cb_userdata(context, "");
	if (SSL_CTX_use_certificate_chain_file(context, paths[CERT]) != 1)
		return refuse(paths[CERT], "a TLS certificate in PEM form", err);
	if (SSL_CTX_use_PrivateKey_file(context, paths[KEY], SSL_FILETYPE_PEM) != 1 ||
	    SSL_CTX_check_private_key(context) != 1)
		return refuse(paths[KEY], "the TLS certificate's key, in PEM form, unencrypted",
			      err);
	if (!paths[CLIENT_CA])
		return 0;
	if (SSL_CTX_load_verify_locations(context, paths[CLIENT_CA], NULL) != 1)
		return refuse(paths[CLIENT_CA], "the certificates of TLS authorities in PEM form",
			      err);
	SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
	return 0;
}

static int load(struct tls *tls, struct error *err)
{
	SSL_CTX *context = SSL_CTX_new(TLS_server_method());

	if (!context)
		return error_no_memory(err);
	if (read_files(context, tls->paths, err) < 0) {
		SSL_CTX_free(context);
		return -1;
	}
	SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
	SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS |
					  SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
	/* No session is resumed, so each client's certificate is checked against today's files. */
	SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_num_tickets(context, 0);
	SSL_CTX_free(tls->context);
	tls->context = context;
	return 0;
}

static int start(struct tls *tls, const struct http_tls *files, struct error *err)
{
	const char *const paths[FILE_COUNT] = {files->cert, files->key, files->client_ca};

	if (!files->cert || !files->key)
		return error_set(err, "TLS needs both a certificate and its key");
	for (int i = 0; i < FILE_COUNT; i++)
		if (paths[i] && !(tls->paths[i] = strdup(paths[i])))
			return error_no_memory(err);
	/* OpenSSL writes without MSG_NOSIGNAL. */
	signal(SIGPIPE, SIG_IGN);
	tls->loaded = stamp(tls);
	return load(tls, err);
}

struct tls *tls_create(const struct http_tls *files, struct error *err)
{
	struct tls *tls = calloc(1, sizeof *tls);

	if (!tls) {
		error_no_memory(err);
	} else if (start(tls, files, err) < 0) {
		tls_destroy(tls);
		return NULL;
	}
	return tls;
}

void tls_destroy(struct tls *tls)
{
	if (!tls)
		return;
	for (int i = 0; i < FILE_COUNT; i++)
		free(tls->paths[i]);
	SSL_CTX_free(tls->context);
	free(tls);
}

int tls_load_changes(struct tls *tls, struct error *err)
{
	uint64_t current = stamp(tls);

	if (current == tls->loaded)
		return 0;
	/* Refused files are tried again, since the cause may have been a lack of descriptors. */
	if (load(tls, err) == 0) {
		tls->loaded = current;
	} else if (current != tls->refused) {
		tls->refused = current;
		return -1;
	}
	return 0;
}

int tls_refresh(struct tls *tls, int64_t now, struct error *err)
{
	if (tls->shared || now - tls->checked_at < SECOND)
		return 0;
	tls->checked_at = now;
	return tls_load_changes(tls, err);
}

void tls_share(struct tls *tls, const struct tls *from)
{
	SSL_CTX_up_ref(from->context);
	SSL_CTX_free(tls->context);
	tls->context = from->context;
	tls->shared = true;
}

SSL *tls_accept(struct tls *tls, int fd)
{
	SSL *ssl = SSL_new(tls->context);

	if (!ssl || SSL_set_fd(ssl, fd) != 1) {
		SSL_free(ssl);
		return NULL;
	}
	SSL_set_accept_state(ssl);
	return ssl;
}
