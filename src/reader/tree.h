/*
 * Reads files under the root folder. A read never leaves the root, never blocks on a FIFO, and is
 * copied into the capture if there is one. A tree may be shared by any threads; a reader and its
 * folders belong to one at a time.
 */
#ifndef RIPSTOP_READER_TREE_H
#define RIPSTOP_READER_TREE_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "reader/node.h"

enum { PATH_SIZE = 512 };

struct tree {
	int root;
	bool live;
	bool keep_open;
	bool follows_log; /* the log is followed, and not read just once */
	struct capture *capture;
	struct helpers *helpers; /* NULL in a program that starts none */
	atomic_bool has_answers; /* files that stand in for the kernel: see reader_probe */
	atomic_bool maintenance; /* a source must not read if that could make a reset fail */
	atomic_int spare_descriptors;
	atomic_int references; /* a worker that hangs may outlive the node */
};

struct tree *tree_create(const struct node_options *options, struct error *err);
void tree_release(struct tree *tree);
/* Call it in each sweep: it notices stored answers, and reaps helpers. */
void tree_survey(struct tree *tree);

struct reader {
	struct tree *tree;
	void *state;		   /* what the source's `open` hook returned */
	int64_t ends_at;	   /* see reader_time_left */
	_Atomic int64_t extension; /* see reader_extend */
	struct strlist notes;
	bool denied;	   /* something needed root */
	bool is_dry_run;   /* this read is for a spec that is only being tried */
	atomic_uint reads; /* how many it has begun */
	pthread_mutex_t lock;
	char at_folder[32], at_file[64];
};

void reader_init(struct reader *reader, struct tree *tree);
void reader_free(struct reader *reader);
/*
 * For a source's `read` hook: how much longer it may wait for something, and still return with a
 * timeout of its own before the engine calls it late. It starts at 3/4 of the deadline, or less.
 */
int64_t reader_time_left(const struct reader *reader);
/*
 * Multiplies the time that is left for this read, if the source knows that it is slow. Only an
 * agent grants that, since other programs must end within their --timeout.
 */
void reader_extend(struct reader *reader, int factor);
/* Notes what it is about to read. The functions below do that themselves. */
void reader_mark(struct reader *reader, const char *folder, const char *file);
/* What it is about to read. Any thread may ask, to learn what a read hangs on. */
void reader_position(struct reader *reader, char *text, size_t size);

/*
 * A value that is not a file, such as an answer over netlink. On a live tree `ask` gets it; a
 * capture stores it as the file ripstop/KEY, and any other tree is read there.
 */
typedef int probe_fn(void *arg, struct buf *out);
int reader_probe(struct reader *reader, const char *key, probe_fn *ask, void *arg, struct buf *out);
/* Appends a whole regular file of at most `limit` bytes. */
int reader_file(struct reader *reader, const char *path, size_t limit, struct buf *out,
		struct error *err);
/* realpath(3) within the tree; `real` has PATH_SIZE bytes. */
int reader_resolve(struct reader *reader, const char *path, char *real);

/* A folder is opened at first use, so a sweep that reads only kept files never opens it. */
struct folder {
	struct reader *reader;
	int fd;
	char path[PATH_SIZE];
	const char *name; /* its last component */
};

void folder_init(struct folder *folder, struct reader *reader, const char *path);
void folder_enter(struct folder *folder, const struct folder *parent, const char *name);
void folder_close(struct folder *folder);
/* The folder's descriptor, or -1 if it cannot be opened. */
int folder_fd(struct folder *folder);
int folder_list(struct folder *folder, struct strlist *names);
bool folder_has(struct folder *folder, const char *name);
/* The last component of a link's target; empty if it is no link. */
void folder_link(struct folder *folder, const char *name, char *text, size_t size);

/* A file that is kept open because every sweep reads it; start it as {0}. */
struct kept {
	int fd_plus_one;
	uint8_t failures, turns_off;
};

void kept_close(struct kept *kept, struct tree *tree);

/* `name` is one component. `kept` may be NULL. */
int folder_open_file(struct folder *folder, const char *name);
ssize_t folder_bytes(struct folder *folder, const char *name, struct kept *kept, void *data,
		     size_t size);
/* One line of printable text, trimmed. Anything else gives false and an empty `text`. */
bool folder_text(struct folder *folder, const char *name, struct kept *kept, char *text,
		 size_t size);
#define FOLDER_TEXT(folder, name, array) folder_text((folder), (name), NULL, (array), sizeof(array))
/* Decimal or 0x, from 0 to `max`; else UNKNOWN. */
int64_t folder_number(struct folder *folder, const char *name, struct kept *kept, int64_t max);

#endif
