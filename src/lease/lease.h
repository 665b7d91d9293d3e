/*
 * The plain types: the kinds of key, a lease, and a resting key. A key is resting from its release
 * until its next grant, and is in quarantine for the first part of that time. Any thread.
 */
#ifndef RIPSTOP_LEASE_LEASE_H
#define RIPSTOP_LEASE_LEASE_H

#include "base/buf.h"

enum { OWNER_SIZE = 129, LEASE_MAX_KEYS = 1024, LEASE_MAX_NODES = 65536 };
#define LEASE_NODES_LIMIT ((size_t)64 << 10)	/* bytes of a folded host list */
#define LEASE_TIME_MAX INT64_C(253402300799999) /* the end of the year 9999 */
#define NO_USER (-1)

enum key_kind { KIND_PKEY, KIND_VNI, KIND_COOKIE };

struct kind_limits {
	int64_t min, max;
	const char *rule; /* those limits, as a sentence */
};

extern const char *const kind_names[]; /* ends with NULL */
extern const struct kind_limits kind_limits[];

struct lease_key {
	int64_t id;
	uint32_t secret; /* a cookie's, which is never 0; else 0 */
};

struct lease {
	char owner[OWNER_SIZE];
	struct lease_key *keys;
	size_t key_count;
	char *nodes; /* a folded host list, or NULL */
	int64_t uid; /* the user who may fetch the secrets, or NO_USER */
	int64_t granted, expires;
	int64_t serial; /* grows at each renewal or repeated grant, whatever the clock does */
};

struct lease_list {
	struct lease *items;
	size_t count;
};

struct resting_key {
	int64_t id;
	int64_t freed;
};

/* All that a store holds. */
struct lease_state {
	enum key_kind kind;
	struct lease_list leases;    /* by owner, as strcmp orders them */
	struct resting_key *resting; /* in the order in which they were freed */
	size_t resting_count;
};

struct key_text {
	char text[16];
};

/* -1 if there is no such kind. */
int kind_find(const char *name);
/* Formats a key as its fabric's tools do: 0x0100, or 1024. */
struct key_text key_format(enum key_kind kind, int64_t key);
/* Formats all keys of the lease that way, between commas. */
void lease_format_keys(const struct lease *lease, enum key_kind kind, struct buf *out);

/* Owners end up in files, logs and environments, so their alphabet is small. */
int lease_check_owner(const char *owner, struct error *err);
/* Checks a host list, and sets `*folded` to its shortest form, or to NULL if it is empty. */
int lease_fold_nodes(const char *list, char **folded, struct error *err);
bool lease_expired(const struct lease *lease, int64_t wall);
/* Whether two copies of a lease have no renewal or new grant between them. */
bool lease_unchanged(const struct lease *a, const struct lease *b);

/* These leave it zeroed, and keep errno. */
void lease_free(struct lease *lease);
void lease_list_free(struct lease_list *list);
void lease_state_free(struct lease_state *state);

#endif
