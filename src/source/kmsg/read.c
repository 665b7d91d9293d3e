#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/root.h"
#include "base/text.h"
#include "reader/signals.h"
#include "reader/values.h"
#include "source/source.h"

#define KMSG "dev/kmsg"
enum { RECORD_LIMIT = 8192, MOST_RECORDS = 1024, MOST_READS = 4096 };

struct kmsg {
	int root, epoll;
	int more;    /* an eventfd: records were left for the next call */
	int inotify; /* for a plain file, which epoll refuses */
	int fd;
	struct stat file;
	bool follows;			    /* it is not just read once */
	bool caught_up;			    /* all that was there at the start has been read */
	char pending[2 * RECORD_LIMIT + 1]; /* a file's or FIFO's line may come in pieces */
	size_t pending_len;
};

static int watch(const struct kmsg *kmsg, int fd, uint32_t events)
{
	return epoll_ctl(kmsg->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){events});
}

struct kmsg *kmsg_create(const char *root, struct error *err)
{
	struct kmsg *kmsg = calloc(1, sizeof *kmsg);

	if (!kmsg) {
		error_no_memory(err);
		return NULL;
	}
	kmsg->fd = kmsg->inotify = -1;
	kmsg->follows = true;
	kmsg->epoll = epoll_create1(EPOLL_CLOEXEC);
	kmsg->more = eventfd(1, EFD_CLOEXEC | EFD_NONBLOCK);
	kmsg->root = root_open(root ? root : "/", err);
	if (kmsg->root >= 0 && watch(kmsg, kmsg->more, EPOLLIN) == 0)
		return kmsg;
	if (kmsg->root >= 0)
		error_errno(err, "cannot follow the kernel log");
	kmsg_destroy(kmsg);
	return NULL;
}

static void close_log(struct kmsg *kmsg)
{
	file_close(kmsg->fd);
	file_close(kmsg->inotify);
	kmsg->fd = kmsg->inotify = -1;
	kmsg->pending_len = 0;
}

void kmsg_destroy(struct kmsg *kmsg)
{
	if (!kmsg)
		return;
	close_log(kmsg);
	file_close(kmsg->more);
	file_close(kmsg->epoll);
	file_close(kmsg->root);
	free(kmsg);
}

int kmsg_fd(const struct kmsg *kmsg)
{
	return kmsg->epoll;
}

/* Without inotify a plain file is still read at each poll. */
static void watch_log(struct kmsg *kmsg)
{
	char path[64];

	if (!S_ISREG(kmsg->file.st_mode)) {
		/* By edge, since a FIFO stays readable once its writer has gone. */
		watch(kmsg, kmsg->fd, EPOLLIN | EPOLLET);
		return;
	}
	TEXT_FORMAT(path, "/proc/self/fd/%d", kmsg->fd);
	kmsg->inotify = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	if (inotify_add_watch(kmsg->inotify, path, IN_MODIFY | IN_ATTRIB) >= 0)
		watch(kmsg, kmsg->inotify, EPOLLIN);
}

static bool was_replaced(const struct kmsg *kmsg)
{
	int fd = root_open_file(kmsg->root, KMSG, O_PATH);
	struct stat now;
	bool replaced = fd >= 0 && fstat(fd, &now) == 0 &&
			(now.st_ino != kmsg->file.st_ino ||
			 (S_ISREG(now.st_mode) && now.st_size < lseek(kmsg->fd, 0, SEEK_CUR)));

	file_close(fd);
	return replaced;
}

static int open_log(struct kmsg *kmsg, struct error *err)
{
	if (kmsg->fd >= 0 && (S_ISCHR(kmsg->file.st_mode) || !was_replaced(kmsg)))
		return 0;
	close_log(kmsg);
	kmsg->fd = root_open_file(kmsg->root, KMSG, O_RDONLY);
	if (kmsg->fd < 0 || fstat(kmsg->fd, &kmsg->file) < 0)
		return errno == ENOENT ? 0 : error_errno(err, "cannot read the kernel log /" KMSG);
	if (kmsg->follows)
		watch_log(kmsg);
	return 0;
}

static int take_lines(struct kmsg *kmsg, struct kernel_log *log)
{
	char *line = kmsg->pending, *end = line + kmsg->pending_len, *newline;
	struct kernel_record record, *added;
	int rc = 0;

	for (; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
		*newline = '\0';
		if (!value_kernel_record(line, &record))
			continue;
		if (!(added = ARRAY_PUSH(log->records, log->count))) {
			*newline = '\n';
			rc = -1;
			break;
		}
		*added = record;
		/* The log's clock drifts from the uptime, so only the backlog goes by it. */
		added->dated = !kmsg->caught_up;
	}
	kmsg->pending_len = rc == 0 && end - line > RECORD_LIMIT ? 0 : (size_t)(end - line);
	memmove(kmsg->pending, line, kmsg->pending_len);
	return rc;
}

int kmsg_read(struct kmsg *kmsg, struct kernel_log *log, struct error *err)
{
	size_t limit = log->count + MOST_RECORDS;
	char changes[1024];

	eventfd_read(kmsg->more, &(eventfd_t){0});
	epoll_wait(kmsg->epoll, (struct epoll_event[3]){0}, 3, 0); /* takes the edge */
	while (kmsg->inotify >= 0 && read(kmsg->inotify, changes, sizeof changes) > 0)
		continue;
	if (open_log(kmsg, err) < 0)
		return -1;
	for (int i = 0; kmsg->fd >= 0; i++) {
		ssize_t len;

		if (take_lines(kmsg, log) < 0)
			return error_no_memory(err);
		if (log->count >= limit || i == MOST_READS)
			return eventfd_write(kmsg->more, 1);
		len = read(kmsg->fd, kmsg->pending + kmsg->pending_len, RECORD_LIMIT);
		if (len > 0)
			kmsg->pending_len += (size_t)len;
		else if (len == 0 || errno == EAGAIN)
			break;
		else if (errno != EPIPE && errno != EINTR) /* EPIPE: some were overwritten */
			return error_errno(err, "cannot read the kernel log /" KMSG);
	}
	kmsg->caught_up = true;
	return 0;
}

/* To read a FIFO would take its records from an agent. */
static bool can_be_shared(const struct kmsg *kmsg)
{
	int fd = root_open_file(kmsg->root, KMSG, O_PATH);
	struct stat file;
	bool shared = fd >= 0 && fstat(fd, &file) == 0 && !S_ISFIFO(file.st_mode);

	file_close(fd);
	return shared;
}

void kmsg_read_once(const char *root, bool (*wanted)(const char *text), struct kernel_log *log)
{
	enum { MOST_BATCHES = 1024, MOST_KEPT = 32768 };
	struct kmsg *kmsg = kmsg_create(root, NULL);
	eventfd_t more = kmsg && can_be_shared(kmsg);

	for (int i = 0; more && i < MOST_BATCHES && log->count < MOST_KEPT; i++) {
		size_t kept = log->count;

		kmsg->follows = false;
		if (kmsg_read(kmsg, log, NULL) < 0 || eventfd_read(kmsg->more, &more) < 0)
			more = 0;
		for (size_t k = kept; k < log->count; k++)
			if (wanted(log->records[k].text))
				log->records[kept++] = log->records[k];
		log->count = kept;
	}
	kmsg_destroy(kmsg);
}

const struct source_reader kmsg_reader = {0};
