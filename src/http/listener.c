/* Listening sockets, and the identity of the peers that they accept. */
#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "http/private.h"

/* With fair shares, a backlog that one client has filled must drain in a few turns of the loop. */
enum { ACCEPTS_AT_ONCE = 16, FAIR_ACCEPTS_AT_ONCE = 128 };
enum { SOCKET_TYPE = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC };

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
	struct sockaddr_un local;
};

static void describe_local(struct http_peer *peer, int fd)
{
	struct ucred who;

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &who, &(socklen_t){sizeof who}) < 0)
		return;
	peer->local = true;
	peer->uid = who.uid;
	peer->pid = who.pid;
	TEXT_FORMAT(peer->address, "uid %u", (unsigned)who.uid);
}

static void describe_remote(struct http_peer *peer, const union address *from)
{
	const struct in6_addr *v6 = &from->v6.sin6_addr;
	const uint8_t *v4 = (const uint8_t *)&from->v4.sin_addr;

	if (from->any.sa_family == AF_INET6)
		v4 = IN6_IS_ADDR_V4MAPPED(v6) ? v6->s6_addr + 12 : NULL;
	peer->loopback = v4 ? v4[0] == 127 : IN6_IS_ADDR_LOOPBACK(v6);
	inet_ntop(v4 ? AF_INET : AF_INET6, v4 ? v4 : v6->s6_addr, peer->address,
		  sizeof peer->address);
}

static int accept_one(struct listener *listener)
{
	struct http_peer peer = {.uid = (uid_t)-1, .pid = -1, .tls = listener->tls != NULL};
	union address from = {0};
	int fd = accept4(listener->fd, &from.any, &(socklen_t){sizeof from},
			 SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0)
		return -1;
	if (listener->path)
		describe_local(&peer, fd);
	else
		describe_remote(&peer, &from);
	connection_open(listener, fd, &peer);
	server_limit_client(listener->server, &peer);
	return 0;
}

static void warn_of_refusal(struct http_server *server)
{
	int64_t now = clock_mono();

	if (!server->options.warn || (server->warned_at && now - server->warned_at < MINUTE))
		return;
	server->warned_at = now;
	server->options.warn("cannot accept a connection: %s; idle ones are closed to make room",
			     strerror(errno));
}

/*
 * If no connection can be closed, the listener pauses. Otherwise it would wake the loop without
 * end.
 */
static void make_room(struct listener *listener)
{
	if (server_evict(listener->server) && accept_one(listener) == 0)
		return;
	event_del(listener->ready);
	server_retry_soon(listener->server);
}

static bool has_room(const struct http_server *server)
{
	return server->connection_count < server->options.max_connections;
}

static void on_ready(evutil_socket_t fd, short what, void *arg)
{
	struct listener *listener = arg;
	int most = listener->server->options.fair_shares ? FAIR_ACCEPTS_AT_ONCE : ACCEPTS_AT_ONCE;

	/*
	 * A peer is certainly waiting only on the first accept, so only then is a connection closed
	 * to make room.
	 */
	if (!has_room(listener->server)) {
		make_room(listener);
	} else if (accept_one(listener) == 0) {
		for (int i = 1; i < most && has_room(listener->server); i++)
			if (accept_one(listener) < 0)
				break;
	} else if (errno != EAGAIN && errno != ECONNABORTED && errno != EINTR) {
		warn_of_refusal(listener->server);
		make_room(listener);
	}
}

static struct listener *listener_create(struct http_server *server, struct error *err)
{
	struct listener *listener = calloc(1, sizeof *listener);

	if (listener)
		*listener = (struct listener){.server = server, .fd = -1};
	else
		error_no_memory(err);
	return listener;
}

void listener_destroy(struct listener *listener)
{
	int saved = errno;
	struct stat file;

	if (!listener)
		return;
	if (listener->inode && lstat(listener->path, &file) == 0 && file.st_ino == listener->inode)
		unlink(listener->path);
	if (listener->ready)
		event_free(listener->ready);
	file_close(listener->fd);
	tls_destroy(listener->tls);
	free(listener->path);
	free(listener);
	errno = saved;
}

static int start(struct listener *listener, const char *name, struct error *err)
{
	struct http_server *server = listener->server;

	if (listen(listener->fd, SOMAXCONN) < 0)
		return error_errno(err, "cannot listen on %s", name);
	listener->ready =
		event_new(server->loop, listener->fd, EV_READ | EV_PERSIST, on_ready, listener);
	if (!listener->ready || event_add(listener->ready, NULL) < 0)
		return error_no_memory(err);
	return 0;
}

static int adopt(struct http_server *server, struct listener *listener)
{
	listener->next = server->listeners;
	server->listeners = listener;
	return 0;
}

/* Splits ADDR:PORT in place, and returns the address without its brackets; or NULL. */
static char *split_address(char *text, const char **port)
{
	char *colon = strrchr(text, ':');

	if (!colon || !colon[1] || colon[1 + strspn(colon + 1, DIGITS)] ||
	    strtoul(colon + 1, NULL, 10) > UINT16_MAX)
		return NULL;
	*colon = '\0';
	*port = colon + 1;
	if (text[0] != '[')
		return strchr(text, ':') ? NULL : text;
	if (colon - text < 3 || colon[-1] != ']')
		return NULL;
	colon[-1] = '\0';
	return text + 1;
}

static int bind_to(const struct addrinfo *address)
{
	int fd = socket(address->ai_family, SOCKET_TYPE, 0), on = 1, off = 0;

	if (fd < 0)
		return -1;
	/* Accepted sockets inherit TCP_NODELAY. */
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
	if (address->ai_family == AF_INET6)
		setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
	if (bind(fd, address->ai_addr, address->ai_addrlen) == 0)
		return fd;
	file_close(fd);
	return -1;
}

/* Binds the first address of that family that this machine has. */
static int bind_first(const struct addrinfo *list, int family)
{
	int fd = -1;

	errno = EADDRNOTAVAIL;
	for (; list && fd < 0 && errno != EADDRINUSE; list = list->ai_next)
		if (family == AF_UNSPEC || list->ai_family == family)
			fd = bind_to(list);
	return fd;
}

enum { ADDRESS_SIZE = 300 };

/* Returns the host. It and the port lie in `text`. */
static const char *parse_address(const char *address, char text[ADDRESS_SIZE], const char **port,
				 struct error *err)
{
	const char *host =
		text_copy(text, ADDRESS_SIZE, address) ? split_address(text, port) : NULL;

	if (!host)
		error_set(err,
			  "expected ADDR:PORT to listen on, such as 127.0.0.1:19315 or "
			  "[::1]:19315, not '%s'",
			  address);
	return host;
}

int http_check_listen(const char *address, const struct http_tls *files, struct error *err)
{
	struct tls *tls = NULL;
	char text[ADDRESS_SIZE];
	const char *port;

	if (files && !(tls = tls_create(files, err)))
		return -1;
	tls_destroy(tls);
	return parse_address(address, text, &port, err) ? 0 : -1;
}

static int bind_tcp(const char *address, struct error *err)
{
	struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_PASSIVE}, *found;
	const char *host, *port;
	char text[ADDRESS_SIZE];
	int fd, rc;

	if (!(host = parse_address(address, text, &port, err)))
		return -1;
	if ((rc = getaddrinfo(host[0] ? host : NULL, port, &hints, &found)) != 0)
		return error_set(err, "cannot listen on %s: %s", address, gai_strerror(rc));
	/*
	 * The IPv6 wildcard also accepts IPv4 peers. For a host name IPv4 comes first, since most
	 * peers use it.
	 */
	if ((fd = bind_first(found, host[0] ? AF_INET : AF_INET6)) < 0 && errno != EADDRINUSE)
		fd = bind_first(found, AF_UNSPEC);
	if (fd < 0)
		error_errno(err, "cannot listen on %s", address);
	freeaddrinfo(found);
	return fd;
}

int http_server_listen(struct http_server *server, const char *address, const struct http_tls *tls,
		       struct error *err)
{
	struct listener *listener = listener_create(server, err);
	union address bound = {0};

	if (!listener || (tls && !(listener->tls = tls_create(tls, err))) ||
	    (listener->fd = bind_tcp(address, err)) < 0 || start(listener, address, err) < 0) {
		listener_destroy(listener);
		return -1;
	}
	if (getsockname(listener->fd, &bound.any, &(socklen_t){sizeof bound}) == 0)
		server->port = ntohs(bound.any.sa_family == AF_INET ? bound.v4.sin_port
								    : bound.v6.sin6_port);
	return adopt(server, listener);
}

void http_server_use_tls(struct http_server *server, const struct tls *loaded)
{
	for (struct listener *listener = server->listeners; listener; listener = listener->next)
		if (listener->tls)
			tls_share(listener->tls, loaded);
}

int http_check_listen_unix(const char *path, struct error *err)
{
	union address address;
	struct stat file;

	if (!path[0] || !TEXT_SET(address.local.sun_path, path))
		return error_set(err, "a socket's path must have 1 to %zu bytes, unlike '%s'",
				 sizeof address.local.sun_path - 1, path);
	if (lstat(path, &file) < 0)
		return errno == ENOTDIR ? error_errno(err, "cannot listen on %s", path) : 0;
	errno = EEXIST;
	if (!S_ISSOCK(file.st_mode))
		return error_set(err, "cannot listen on %s: it exists and is not a socket", path);
	return 0;
}

/* 0 if a process listens there, else why not. */
static int probe_unix(const char *path)
{
	union address address = {.local.sun_family = AF_UNIX};
	int probe = socket(AF_UNIX, SOCKET_TYPE, 0), error;

	TEXT_SET(address.local.sun_path, path);
	error = probe < 0 || connect(probe, &address.any, sizeof address.local) < 0 ? errno : 0;
	file_close(probe);
	return error;
}

bool http_unix_is_served(const char *path)
{
	return probe_unix(path) == 0;
}

static int remove_stale(const char *path, struct error *err)
{
	struct stat file;

	if (lstat(path, &file) < 0)
		return 0;
	errno = probe_unix(path);
	if (errno == EMFILE || errno == ENFILE)
		return error_errno(err, "cannot listen on %s", path);
	if (errno != ECONNREFUSED) {
		errno = EADDRINUSE;
		return error_set(err, "cannot listen on %s: it is in use by another process", path);
	}
	return unlink(path) < 0 ? error_errno(err, "cannot remove the stale socket %s", path) : 0;
}

static int bind_unix(struct listener *listener, const char *path, mode_t mode, struct error *err)
{
	union address address = {.local.sun_family = AF_UNIX};
	struct stat file;

	if (http_check_listen_unix(path, err) < 0)
		return -1;
	TEXT_SET(address.local.sun_path, path);
	if (!(listener->path = strdup(path)))
		return error_no_memory(err);
	if (remove_stale(path, err) < 0)
		return -1;
	/* Nobody can connect before listen(2), so the mode is set in time. */
	if ((listener->fd = socket(AF_UNIX, SOCKET_TYPE, 0)) < 0 ||
	    bind(listener->fd, &address.any, sizeof address.local) < 0 || chmod(path, mode) < 0 ||
	    lstat(path, &file) < 0)
		return error_errno(err, "cannot listen on %s", path);
	listener->inode = file.st_ino;
	return 0;
}

int http_server_listen_unix(struct http_server *server, const char *path, mode_t mode,
			    struct error *err)
{
	struct listener *listener = listener_create(server, err);

	if (listener && bind_unix(listener, path, mode, err) == 0 &&
	    start(listener, path, err) == 0)
		return adopt(server, listener);
	listener_destroy(listener);
	return -1;
}
