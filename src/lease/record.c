#include "lease/record.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

#define LEASES "lease/"
#define RESTS "rest/"
/* The ends of the two ranges of names: '0' follows '/' in ASCII. */
#define LEASES_END "lease0"
#define RESTS_END "rest0"

struct record_name {
	char text[sizeof LEASES + OWNER_SIZE + 1];
};

struct reading {
	struct store *store;
	void *into;
	size_t limit;
	rest_visit *visit;
};

static int malformed(const struct reading *reading, const char *name, struct error *err)
{
	return store_damaged(reading->store, err, "the record '%.140s' is malformed", name);
}

/* Reads a number and the character after it. Returns that character, or 0 if either is missing. */
static char take_number(const char **at, int64_t *value)
{
	char *end;

	*value = strtoll(*at, &end, 10);
	if (end == *at || !*end)
		return 0;
	*at = end + 1;
	return *end;
}

static int read_head(void *arg, const char *name, const char *value, struct error *err)
{
	const struct reading *reading = arg;
	struct head *head = reading->into;
	const char *state = strchr(value, ' '), *used = state ? strchr(state + 1, ' ') : NULL;
	char kind[16];

	if (!used || !TEXT_FORMAT(kind, "%.*s", (int)(state - value), value) || kind_find(kind) < 0)
		return malformed(reading, name, err);
	head->kind = (enum key_kind)kind_find(kind);
	head->stored = true;
	head->importing = !text_starts(state, " ready ");
	return keyset_parse(&head->used, used + 1, err) < 0 ? -1 : 1;
}

static int refuse_orphan(void *store, const char *name, const char *value, struct error *err)
{
	return store_damaged(store, err, "its head does not account for the record '%.140s'", name);
}

int record_get_head(struct store *store, enum key_kind kind, struct head *head, struct error *err)
{
	*head = (struct head){.kind = kind};
	if (store_get(store, STORE_HEAD, read_head, &(struct reading){store, head}, err) < 0)
		return -1;
	if (head->importing)
		return store_damaged(store, err, "an import has begun and has not ended");
	if (!head->used.count) {
		head->kind = kind;
		return store_scan(store, LEASES, RESTS_END, refuse_orphan, store, err);
	}
	if (head->kind != kind)
		return error_set(
			err,
			"the lease store holds keys of the kind %s, and the pool's kind is "
			"%s; give this pool a store of its own, or start it empty with --clean",
			kind_names[head->kind], kind_names[kind]);
	return 0;
}

static int put(struct store *store, const char *name, struct buf *value, struct error *err)
{
	int rc =
		value->failed ? error_no_memory(err) : store_put(store, name, buf_text(value), err);

	buf_free(value);
	return rc;
}

int record_put_head(struct store *store, const struct head *head, struct error *err)
{
	struct buf value = {0};

	buf_printf(&value, "%s %s ", kind_names[head->kind],
		   head->importing ? "importing" : "ready");
	keyset_format(&head->used, &value);
	return put(store, STORE_HEAD, &value, err);
}

static struct record_name lease_name(const char *owner, const char *suffix)
{
	struct record_name name;

	TEXT_FORMAT(name.text, LEASES "%s%s", owner, suffix);
	return name;
}

static int parse_lease(const struct reading *reading, const char *name, const char *at,
		       struct lease *lease, struct error *err)
{
	char separator = ',';

	if (!TEXT_SET(lease->owner, name + strlen(LEASES)) ||
	    lease_check_owner(lease->owner, NULL) < 0 || !take_number(&at, &lease->granted) ||
	    !take_number(&at, &lease->expires) || !take_number(&at, &lease->serial) ||
	    !take_number(&at, &lease->uid))
		return malformed(reading, name, err);
	while (separator == ',') {
		struct lease_key *key = ARRAY_PUSH(lease->keys, lease->key_count);
		int64_t secret;

		if (!key)
			return error_no_memory(err);
		if (!take_number(&at, &key->id) || !(separator = take_number(&at, &secret)))
			return malformed(reading, name, err);
		key->secret = (uint32_t)secret;
	}
	return *at && !(lease->nodes = strdup(at)) ? error_no_memory(err) : 0;
}

static int read_lease(void *arg, const char *name, const char *value, struct error *err)
{
	const struct reading *reading = arg;

	return parse_lease(reading, name, value, reading->into, err) < 0 ? -1 : 1;
}

int record_get_lease(struct store *store, const char *owner, struct lease *lease, struct error *err)
{
	*lease = (struct lease){0};
	return store_get(store, lease_name(owner, "").text, read_lease,
			 &(struct reading){store, lease}, err);
}

static int append_lease(void *arg, const char *name, const char *value, struct error *err)
{
	struct reading *reading = arg;
	struct lease_list *leases = reading->into;
	struct lease *lease = ARRAY_PUSH(leases->items, leases->count);

	if (!lease)
		return error_no_memory(err);
	return parse_lease(reading, name, value, lease, err) < 0 ? -1 : --reading->limit == 0;
}

int record_list_leases(struct store *store, const char *after, size_t limit,
		       struct lease_list *leases, struct error *err)
{
	return store_scan(store, lease_name(after, "\1").text, LEASES_END, append_lease,
			  &(struct reading){store, leases, limit}, err);
}

int record_put_lease(struct store *store, const struct lease *lease, struct error *err)
{
	struct buf value = {0};

	buf_printf(&value, "%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64, lease->granted,
		   lease->expires, lease->serial, lease->uid);
	for (size_t i = 0; i < lease->key_count; i++) {
		buf_putc(&value, i ? ',' : ' ');
		buf_u64(&value, (uint64_t)lease->keys[i].id);
		buf_putc(&value, ':');
		buf_u64(&value, lease->keys[i].secret);
	}
	buf_putc(&value, ' ');
	buf_puts(&value, lease->nodes ? lease->nodes : "");
	return put(store, lease_name(lease->owner, "").text, &value, err);
}

int record_delete_lease(struct store *store, const char *owner, struct error *err)
{
	return store_delete(store, lease_name(owner, "").text, err);
}

static struct record_name rest_name(struct resting_key key)
{
	struct record_name name;

	TEXT_FORMAT(name.text, RESTS "%015" PRId64 "/%010" PRId64, key.freed, key.id);
	return name;
}

static int read_rest(void *arg, const char *name, const char *value, struct error *err)
{
	const struct reading *reading = arg;
	const char *at = name + strlen(RESTS);
	struct resting_key key;

	if (take_number(&at, &key.freed) != '/')
		return malformed(reading, name, err);
	key.id = strtoll(at, NULL, 10);
	return reading->visit(reading->into, key, err);
}

int record_scan_rests(struct store *store, int64_t since, rest_visit *visit, void *arg,
		      struct error *err)
{
	return store_scan(store, rest_name((struct resting_key){.freed = since}).text, RESTS_END,
			  read_rest, &(struct reading){store, arg, .visit = visit}, err);
}

int record_put_rest(struct store *store, struct resting_key key, struct error *err)
{
	return store_put(store, rest_name(key).text, "", err);
}

int record_delete_rest(struct store *store, struct resting_key key, struct error *err)
{
	return store_delete(store, rest_name(key).text, err);
}
