#include "source/rdma/read_neighbour.h"

#if !__has_include(<lldpctl.h>)
int neighbour_by_lldp(int root, const char *netdev, struct buf *out)
{
	return -1;
}
#else

#include <fcntl.h>
#include <lldpctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

#include "base/file.h"
#include "base/root.h"
#include "base/text.h"

#define FUNCTIONS(X)               \
	X(lldpctl_new)             \
	X(lldpctl_release)         \
	X(lldpctl_log_callback)    \
	X(lldpctl_get_interfaces)  \
	X(lldpctl_get_port)        \
	X(lldpctl_atom_get)        \
	X(lldpctl_atom_get_str)    \
	X(lldpctl_atom_get_int)    \
	X(lldpctl_atom_iter)       \
	X(lldpctl_atom_iter_next)  \
	X(lldpctl_atom_iter_value) \
	X(lldpctl_atom_dec_ref)

struct lldp {
#define DECLARE(name) __typeof__(name) *(name);
	FUNCTIONS(DECLARE)
};

static bool load(struct lldp *lldp)
{
	void *library = dlopen("liblldpctl.so.4", RTLD_NOW | RTLD_NODELETE);
	bool complete = library;

#define LOAD(name) complete = complete && LOAD_FUNCTION(library, lldp, name);
	FUNCTIONS(LOAD)
	if (library)
		dlclose(library);
	return complete;
}

/* The socket is opened here, so that it has a time limit and is found under the root. */
static int connect_to_daemon(int root)
{
	int node = root_open_file(root, "run/lldpd.socket", O_PATH);
	int fd = node < 0 ? -1 : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	struct timeval limit = {.tv_sec = 1};

	TEXT_FORMAT(address.sun_path, "/proc/self/fd/%d", node);
	if (fd >= 0 && (setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) < 0 ||
			setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) < 0 ||
			connect(fd, (struct sockaddr *)&address, sizeof address) < 0)) {
		file_close(fd);
		fd = -1;
	}
	file_close(node);
	return fd;
}

static ssize_t send_bytes(lldpctl_conn_t *connection, const uint8_t *data, size_t len, void *fd)
{
	ssize_t sent = send(*(int *)fd, data, len, MSG_NOSIGNAL);

	return sent < 0 ? LLDPCTL_ERR_CALLBACK_FAILURE : sent;
}

static ssize_t receive_bytes(lldpctl_conn_t *connection, const uint8_t *data, size_t len, void *fd)
{
	ssize_t received = recv(*(int *)fd, (void *)data, len, MSG_WAITALL);

	return received <= 0 ? LLDPCTL_ERR_CALLBACK_FAILURE : received;
}

static void ignore_log(int severity, const char *message)
{
}

static lldpctl_atom_t *find_port(const struct lldp *lldp, lldpctl_atom_t *interfaces,
				 const char *netdev)
{
	lldpctl_atom_t *port = NULL;

	for (lldpctl_atom_iter_t *at = lldp->lldpctl_atom_iter(interfaces); at && !port;
	     at = lldp->lldpctl_atom_iter_next(interfaces, at)) {
		lldpctl_atom_t *interface = lldp->lldpctl_atom_iter_value(interfaces, at);

		if (text_equal(lldp->lldpctl_atom_get_str(interface, lldpctl_k_interface_name),
			       netdev))
			port = lldp->lldpctl_get_port(interface);
		lldp->lldpctl_atom_dec_ref(interface);
	}
	return port;
}

static void describe(const struct lldp *lldp, lldpctl_atom_t *neighbour, struct buf *out)
{
	enum { PORT_ID_IS_MAC = 3 };
	/* A MAC address does not tell a technician which port it is. */
	bool described = lldp->lldpctl_atom_get_int(neighbour, lldpctl_k_port_id_subtype) ==
				 PORT_ID_IS_MAC &&
			 lldp->lldpctl_atom_get_str(neighbour, lldpctl_k_port_descr);
	const lldpctl_key_t keys[] = {lldpctl_k_chassis_name, lldpctl_k_chassis_id,
				      described ? lldpctl_k_port_descr : lldpctl_k_port_id};

	for (int i = 0; i < 3; i++) {
		const char *text = lldp->lldpctl_atom_get_str(neighbour, keys[i]);

		buf_clean(out, text ? text : "");
		buf_putc(out, '\n');
	}
}

/* The library's functions all take NULL, so one check at the end is enough. */
static int ask(const struct lldp *lldp, lldpctl_conn_t *connection, const char *netdev,
	       struct buf *out)
{
	lldpctl_atom_t *interfaces = lldp->lldpctl_get_interfaces(connection);
	lldpctl_atom_t *port = find_port(lldp, interfaces, netdev);
	lldpctl_atom_t *neighbours = lldp->lldpctl_atom_get(port, lldpctl_k_port_neighbors);
	lldpctl_atom_iter_t *first = lldp->lldpctl_atom_iter(neighbours);
	lldpctl_atom_t *neighbour = first ? lldp->lldpctl_atom_iter_value(neighbours, first) : NULL;

	if (neighbour)
		describe(lldp, neighbour, out);
	lldp->lldpctl_atom_dec_ref(neighbour);
	lldp->lldpctl_atom_dec_ref(neighbours);
	lldp->lldpctl_atom_dec_ref(port);
	lldp->lldpctl_atom_dec_ref(interfaces);
	return neighbour ? 0 : -1;
}

int neighbour_by_lldp(int root, const char *netdev, struct buf *out)
{
	int fd = connect_to_daemon(root), rc = -1;
	lldpctl_conn_t *connection;
	struct lldp lldp;

	if (fd >= 0 && load(&lldp)) {
		lldp.lldpctl_log_callback(ignore_log);
		if ((connection = lldp.lldpctl_new(send_bytes, receive_bytes, &fd))) {
			rc = ask(&lldp, connection, netdev, out);
			lldp.lldpctl_release(connection);
		}
	}
	file_close(fd);
	return rc;
}

#endif
