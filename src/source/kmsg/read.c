/*
 * Reads the kernel's log at ROOT/dev/kmsg, from its oldest record. An agent follows it; a command
 * reads it once. In a tree that is not live it may be a FIFO, or a plain file that grows, is
 * replaced or appears later.
 */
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
#include "reader/tree.h"
#include "reader/values.h"
#include "source/kmsg/line.h"
#include "source/source.h"

#define KMSG "dev/kmsg"
enum { RECORD_LIMIT = 8192, MOST_RECORDS = 1024, MOST_READS = 4096, MOST_BATCHES = 1024 };

struct log_reading {
	struct kernel_log log;
	struct error problem; /* empty unless the log exists and cannot be read */
};

struct kmsg {
	int root;    /* the tree's */
	int epoll;   /* readable when there are records, whatever the file does */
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

static void close_log(struct kmsg *kmsg)
{
	file_close(kmsg->fd);
	file_close(kmsg->inotify);
	kmsg->fd = kmsg->inotify = -1;
	kmsg->pending_len = 0;
}

static void kmsg_close(void *state)
{
	struct kmsg *kmsg = state;

	close_log(kmsg);
	file_close(kmsg->more);
	file_close(kmsg->epoll);
	free(kmsg);
}

static void *kmsg_open(void)
{
	struct kmsg *kmsg = calloc(1, sizeof *kmsg);

	if (!kmsg)
		return NULL;
	kmsg->fd = kmsg->inotify = -1;
	kmsg->epoll = epoll_create1(EPOLL_CLOEXEC);
	kmsg->more = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (watch(kmsg, kmsg->more, EPOLLIN) == 0)
		return kmsg;
	kmsg_close(kmsg);
	return NULL;
}

static int kmsg_fd(const void *state)
{
	return ((const struct kmsg *)state)->epoll;
}

/* Without inotify a plain file is still read at each poll. */
static void watch_log(struct kmsg *kmsg)
{
	char path[64];

	if (!S_ISREG(kmsg->file.st_mode)) {
		/* Edge-triggered, since a FIFO stays readable once its writer has gone. */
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

/*
 * The flag 'c' marks the rest of a line that another message has cut in two. Such a rest can start
 * with text that a user chose, such as a cgroup's name, and so imitate any line. Two kinds are
 * still needed: NVIDIA's driver flags all its lines so, and older kernels the indented lines of an
 * RCU stall.
 */
static bool is_stray_fragment(const char *line, const char *text)
{
	struct kernel_line known;

	for (int i = 0; i < 3; i++) {
		line += strcspn(line, ",;");
		if (*line++ != ',')
			return false;
	}
	return *line == 'c' && !text_starts(text, "\\x09") && !kernel_line_classify(text, &known);
}

static int take_lines(struct kmsg *kmsg, struct kernel_log *log)
{
	char *line = kmsg->pending, *end = line + kmsg->pending_len, *newline;
	struct kernel_record record, *added;
	int rc = 0;

	for (; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
		*newline = '\0';
		if (!value_kernel_record(line, &record) || is_stray_fragment(line, record.text))
			continue;
		if (!(added = ARRAY_PUSH(log->records, log->count))) {
			*newline = '\n';
			rc = -1;
			break;
		}
		*added = record;
		/* The log's clock drifts from the uptime, so only the backlog is dated by it. */
		added->dated = !kmsg->caught_up;
	}
	kmsg->pending_len = rc == 0 && end - line > RECORD_LIMIT ? 0 : (size_t)(end - line);
	memmove(kmsg->pending, line, kmsg->pending_len);
	return rc;
}

/* Appends about a thousand records at most. Returns 1 if more are waiting. */
static int read_batch(struct kmsg *kmsg, struct kernel_log *log, struct error *err)
{
	size_t limit = log->count + MOST_RECORDS;
	char changes[1024];

	eventfd_read(kmsg->more, &(eventfd_t){0});
	epoll_wait(kmsg->epoll, (struct epoll_event[3]){0}, 3, 0); /* clears the edge */
	while (kmsg->inotify >= 0 && read(kmsg->inotify, changes, sizeof changes) > 0)
		continue;
	if (open_log(kmsg, err) < 0)
		return -1;
	for (int i = 0; kmsg->fd >= 0; i++) {
		ssize_t len;

		if (take_lines(kmsg, log) < 0)
			return error_no_memory(err);
		if (log->count >= limit || i == MOST_READS)
			return eventfd_write(kmsg->more, 1) == 0;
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

/* Reading a FIFO would take its records away from an agent. */
static bool can_be_shared(const struct kmsg *kmsg)
{
	int fd = root_open_file(kmsg->root, KMSG, O_PATH);
	struct stat file;
	bool shared = fd >= 0 && fstat(fd, &file) == 0 && !S_ISFIFO(file.st_mode);

	file_close(fd);
	return shared;
}

static bool is_wanted(const char *text)
{
	FOR_EACH_SOURCE (source)
		if (source->reader->wants_record && source->reader->wants_record(text))
			return true;
	return false;
}

/* Keeps only the wanted records, out of a million at most. Most users may not read the log. */
static void read_once(struct kmsg *kmsg, struct kernel_log *log)
{
	bool more = can_be_shared(kmsg);

	for (int i = 0; more && i < MOST_BATCHES && log->count < MOST_LOG_RECORDS; i++) {
		size_t kept = log->count;

		more = read_batch(kmsg, log, NULL) > 0;
		for (size_t k = kept; k < log->count; k++)
			if (is_wanted(log->records[k].text))
				log->records[kept++] = log->records[k];
		log->count = kept;
	}
}

/* A batch without a record of the kernel's own ends the read, so that a flood cannot prolong it. */
static void read_new(struct kmsg *kmsg, struct log_reading *reading)
{
	size_t before;

	do
		before = reading->log.count;
	while (read_batch(kmsg, &reading->log, &reading->problem) > 0 &&
	       reading->log.count > before && reading->log.count < MOST_LOG_RECORDS);
}

static int read_log(void *values, struct reader *reader, struct error *err)
{
	struct log_reading *reading = values;
	struct kmsg *kmsg = reader->state;

	reader_mark(reader, "", KMSG);
	kmsg->root = reader->tree->root;
	kmsg->follows = reader->tree->follows_log;
	if (kmsg->follows)
		read_new(kmsg, reading);
	else
		read_once(kmsg, &reading->log);
	return 0;
}

static void publish(void *values, struct snapshot *snapshot)
{
	struct log_reading *reading = values;

	kernel_log_move(&snapshot->log, &reading->log);
	TEXT_SET(snapshot->log_problem, reading->problem.text);
}

static void free_values(void *values)
{
	free(((struct log_reading *)values)->log.records);
}

static bool wants_record(const char *text)
{
	struct kernel_line line;

	return kernel_line_classify(text, &line);
}

const struct source_reader kmsg_reader = {
	.sweeps = SWEEP_LOG,
	.size = sizeof(struct log_reading),
	.read = read_log,
	.publish = publish,
	.free_values = free_values,
	.wants_record = wants_record,
	.open = kmsg_open,
	.close = kmsg_close,
	.fd = kmsg_fd,
};
