/*
 * Optimistic transactions over etcd's JSON gateway. PREFIX/head holds the layout's version, the
 * generation and the head record; the other records are PREFIX/GENERATION/NAME. A transaction reads
 * everything at the revision at which it read the head, and its commit rewrites the head on the
 * condition that nobody else has. A commit whose answer was lost therefore either shows in the next
 * attempt, or can no longer happen.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/base64.h"
#include "base/json.h"
#include "base/text.h"
#include "lease/etcd_client.h"

/* etcd takes 128 operations in a transaction, but counts a nested one as one. */
#define GROUP_SIZE 64

struct etcd {
	struct etcd_client *client;
	int64_t revision, head_revision, version, generation;
	struct buf head;   /* the head record; empty if there is none */
	struct buf writes; /* operations in JSON, without the end of their last group */
	size_t write_count;
	struct buf request, name, value;
};

/* The gateway sends 64-bit numbers as strings. */
static int64_t get_number(const json_t *object, const char *key)
{
	return strtoll(json_get_text(object, key), NULL, 10);
}

static int get_bytes(const json_t *object, const char *key, struct buf *out, struct error *err)
{
	buf_reset(out);
	base64_decode(out, json_get_text(object, key));
	return out->failed ? error_no_memory(err) : 0;
}

/* Appends "field":"PREFIX/GENERATION/NAME", where generation 0 stands for none. */
static size_t add_name(struct store *store, struct buf *out, const char *field, int64_t generation,
		       const char *name)
{
	struct buf *full = &((struct etcd *)store->state)->value;

	buf_reset(full);
	buf_printf(full, generation ? "%s/%" PRId64 "/" : "%s/", store->config->prefix, generation);
	buf_puts(full, name);
	buf_printf(out, "\"%s\":\"", field);
	base64_encode(out, full->data, full->len);
	buf_putc(out, '"');
	out->failed |= full->failed;
	return full->len - strlen(name);
}

static void add_put(struct store *store, struct buf *out, int64_t generation, const char *name,
		    const char *value)
{
	buf_puts(out, "{\"request_put\":{");
	add_name(store, out, "key", generation, name);
	buf_puts(out, ",\"value\":\"");
	base64_encode(out, value, strlen(value));
	buf_puts(out, "\"}}");
}

static int parse_head(struct etcd *etcd, const json_t *pair, struct error *err)
{
	char *at;

	etcd->head_revision = get_number(pair, "mod_revision");
	if (get_bytes(pair, "value", &etcd->value, err) < 0)
		return -1;
	etcd->version = strtoll(buf_text(&etcd->value), &at, 10);
	etcd->generation = strtoll(at, &at, 10);
	buf_puts(&etcd->head, at + (*at == ' '));
	return etcd->head.failed ? error_no_memory(err) : 0;
}

/* The one linearizable read of a transaction. */
static int read_head(struct store *store, struct error *err)
{
	struct etcd *etcd = store->state;
	json_t *reply;
	int rc;

	buf_reset(&etcd->head);
	buf_reset(&etcd->writes);
	buf_reset(&etcd->request);
	etcd->write_count = 0;
	buf_putc(&etcd->request, '{');
	add_name(store, &etcd->request, "key", 0, STORE_HEAD);
	buf_putc(&etcd->request, '}');
	if (!(reply = etcd_call(etcd->client, "kv/range", &etcd->request, err)))
		return -1;
	etcd->revision = get_number(json_object_get(reply, "header"), "revision");
	rc = parse_head(etcd, json_array_get(json_object_get(reply, "kvs"), 0), err);
	json_decref(reply);
	return rc;
}

/* Visits one page. If more are to come, it returns 0 with `etcd->name` holding where they start. */
static int scan_page(struct store *store, const char *from, const char *to, size_t limit,
		     store_visit *visit, void *arg, struct error *err)
{
	struct etcd *etcd = store->state;
	json_t *reply, *pair;
	size_t skip, i;
	int rc = 0;

	buf_reset(&etcd->request);
	buf_printf(&etcd->request, "{\"serializable\":true,\"revision\":%" PRId64 ",\"limit\":%zu,",
		   etcd->revision, limit);
	skip = add_name(store, &etcd->request, "key", etcd->generation, from);
	buf_putc(&etcd->request, ',');
	add_name(store, &etcd->request, "range_end", etcd->generation, to);
	buf_putc(&etcd->request, '}');
	if (!(reply = etcd_call(etcd->client, "kv/range", &etcd->request, err)))
		return -1;
	json_array_foreach (json_object_get(reply, "kvs"), i, pair) {
		if (get_bytes(pair, "key", &etcd->name, err) < 0 ||
		    get_bytes(pair, "value", &etcd->value, err) < 0)
			rc = -1;
		else if (etcd->name.len <= skip)
			rc = error_set(err, "etcd sent a record that was not asked for");
		else
			rc = visit(arg, etcd->name.data + skip, buf_text(&etcd->value), err);
		if (rc)
			break;
	}
	if (rc == 0 && (!i || !json_is_true(json_object_get(reply, "more"))))
		rc = 1;
	if (rc == 0)
		memmove(etcd->name.data, etcd->name.data + skip, etcd->name.len - skip + 1);
	json_decref(reply);
	return rc;
}

static int etcd_scan(struct store *store, const char *from, const char *to, store_visit *visit,
		     void *arg, struct error *err)
{
	struct etcd *etcd = store->state;
	char next[256];
	int rc;

	if (text_equal(from, STORE_HEAD))
		return etcd->head.len ? visit(arg, STORE_HEAD, etcd->head.data, err) : 0;
	/* Most scans stop at their first few records. */
	for (size_t limit = 4; (rc = scan_page(store, from, to, limit, visit, arg, err)) == 0;) {
		TEXT_FORMAT(next, "%s\1", etcd->name.data);
		from = next;
		limit = MIN(limit * 8, 2048U);
	}
	return rc;
}

static int refuse_orphan(void *store, const char *name, const char *value, struct error *err)
{
	return store_damaged(store, err, "it has records, and its head is gone");
}

static int etcd_begin(struct store *store, enum store_mode mode, struct error *err)
{
	struct etcd *etcd = store->state;

	if (read_head(store, err) < 0)
		return -1;
	if (etcd->head_revision) {
		if (store_check_version(store, etcd->version, err) < 0)
			return -1;
		return etcd->generation > 0 ? 0 : store_damaged(store, err, "it has no generation");
	}
	if (scan_page(store, "0", ":", 1, refuse_orphan, store, err) < 0)
		return -1;
	etcd->generation = etcd->revision;
	return 0;
}

static int etcd_write(struct store *store, const char *name, const char *value, struct error *err)
{
	struct etcd *etcd = store->state;
	struct buf *out = &etcd->writes;

	if (text_equal(name, STORE_HEAD)) {
		buf_reset(&etcd->head);
		buf_puts(&etcd->head, value ? value : "");
		return etcd->head.failed ? error_no_memory(err) : 0;
	}
	if (etcd->write_count % GROUP_SIZE == 0)
		buf_printf(out, "%s,{\"request_txn\":{\"success\":[",
			   etcd->write_count ? "]}}" : "");
	else
		buf_putc(out, ',');
	etcd->write_count++;
	if (value) {
		add_put(store, out, etcd->generation, name, value);
	} else {
		buf_puts(out, "{\"request_delete_range\":{");
		add_name(store, out, "key", etcd->generation, name);
		buf_puts(out, "}}");
	}
	return out->failed ? error_no_memory(err) : 0;
}

static int etcd_commit(struct store *store, struct error *err)
{
	struct etcd *etcd = store->state;
	struct buf *out = &etcd->request;
	json_t *reply;
	bool succeeded;

	buf_reset(&etcd->name);
	buf_printf(&etcd->name, "%d %" PRId64 " %s", STORE_VERSION, etcd->generation,
		   buf_text(&etcd->head));
	buf_reset(out);
	buf_printf(out, "{\"compare\":[{\"target\":\"MOD\",\"mod_revision\":%" PRId64 ",",
		   etcd->head_revision);
	add_name(store, out, "key", 0, STORE_HEAD);
	buf_puts(out, "}],\"success\":[");
	add_put(store, out, 0, STORE_HEAD, buf_text(&etcd->name));
	buf_printf(out, "%s%s]}", buf_text(&etcd->writes), etcd->write_count ? "]}}" : "");
	out->failed |= etcd->name.failed;
	if (!(reply = etcd_call(etcd->client, "kv/txn", out, err)))
		return -1;
	succeeded = json_is_true(json_object_get(reply, "succeeded"));
	json_decref(reply);
	if (succeeded)
		return 0;
	store->failure = FAILURE_CONFLICT;
	return error_set(err, "other writers to the lease store in etcd kept coming first");
}

static void etcd_end(struct store *store)
{
	buf_free(&((struct etcd *)store->state)->writes);
}

static int etcd_open(struct store *store, struct error *err)
{
	struct etcd *etcd = store->state = calloc(1, sizeof *etcd);

	if (!etcd)
		return error_no_memory(err);
	return (etcd->client = etcd_client_create(store, err)) ? 0 : -1;
}

static void etcd_close(struct store *store)
{
	struct etcd *etcd = store->state;

	etcd_client_destroy(etcd->client);
	buf_free(&etcd->head);
	buf_free(&etcd->writes);
	buf_free(&etcd->request);
	buf_free(&etcd->name);
	buf_free(&etcd->value);
	free(etcd);
}

/* The current revision makes a unique generation. The old head is kept with the old records. */
static int start_generation(struct store *store, void *aside, struct error *err)
{
	struct etcd *etcd = store->state;

	if (read_head(store, err) < 0 ||
	    (etcd->version > STORE_VERSION && store_check_version(store, etcd->version, err) < 0))
		return -1;
	if (!((struct buf *)aside)->len && etcd->generation > 0)
		buf_printf(aside, "%s/%" PRId64 "/ in etcd", store->config->prefix,
			   etcd->generation);
	if (etcd->generation > 0 && etcd_write(store, "head.aside", buf_text(&etcd->head), err) < 0)
		return -1;
	buf_reset(&etcd->head);
	etcd->generation = MAX(etcd->revision, MIN(etcd->generation, INT64_MAX - 1) + 1);
	return etcd_commit(store, err);
}

static int etcd_set_aside(struct store *store, struct buf *aside, struct error *err)
{
	int rc = etcd_open(store, err) < 0 ? -1 : store_retry(store, start_generation, aside, err);

	if (store->state)
		etcd_close(store);
	return rc;
}

const struct store_backend etcd_backend = {
	.batches = true,
	.open = etcd_open,
	.close = etcd_close,
	.set_aside = etcd_set_aside,
	.begin = etcd_begin,
	.scan = etcd_scan,
	.write = etcd_write,
	.commit = etcd_commit,
	.end = etcd_end,
};
