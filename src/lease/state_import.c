/* Reads an export, and checks every value in it. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/json.h"
#include "base/text.h"
#include "lease/state.h"

static bool is_within(const json_t *value, int64_t min, int64_t max)
{
	return json_is_integer(value) && json_integer_value(value) >= min &&
	       json_integer_value(value) <= max;
}

static int read_key(const json_t *value, enum key_kind kind, int64_t *id, struct error *err)
{
	*id = json_integer_value(value);
	if (is_within(value, kind_limits[kind].min, kind_limits[kind].max))
		return 0;
	return error_set(err, "a key is not a whole number within its limits; %s",
			 kind_limits[kind].rule);
}

static int read_time(const json_t *object, const char *key, int64_t *time, struct error *err)
{
	*time = json_get_time(object, key, -1);
	if (*time >= 0 && *time <= LEASE_TIME_MAX)
		return 0;
	return error_set(err, "\"%s\" must be a time such as 2026-01-01T00:00:00Z", key);
}

static int read_keys(const json_t *object, enum key_kind kind, struct lease *lease,
		     struct error *err)
{
	const json_t *keys = json_object_get(object, "keys");
	const json_t *secrets = json_object_get(object, "secrets");
	size_t count = json_array_size(keys);

	if (!count || count > LEASE_MAX_KEYS)
		return error_set(err, "\"keys\" must list 1 to %d keys", LEASE_MAX_KEYS);
	if (json_array_size(secrets) != (kind == KIND_COOKIE ? count : 0))
		return error_set(err, "each cookie needs one of \"secrets\", and other keys none");
	for (size_t i = 0; i < count; i++) {
		struct lease_key *key = ARRAY_PUSH(lease->keys, lease->key_count);

		if (!key)
			return error_no_memory(err);
		if (read_key(json_array_get(keys, i), kind, &key->id, err) < 0)
			return -1;
		if (kind == KIND_COOKIE && !is_within(json_array_get(secrets, i), 1, UINT32_MAX))
			return error_set(err, "a secret must be from 1 to 4294967295");
		key->secret = (uint32_t)json_integer_value(json_array_get(secrets, i));
	}
	return 0;
}

static int read_lease(const json_t *object, struct lease_state *state, struct error *err)
{
	struct lease *lease = ARRAY_PUSH(state->leases.items, state->leases.count);
	const json_t *uid = json_object_get(object, "uid"),
		     *nodes = json_object_get(object, "nodes");

	if (!lease)
		return error_no_memory(err);
	if (lease_check_owner(json_get_text(object, "owner"), err) < 0 ||
	    read_keys(object, state->kind, lease, err) < 0 ||
	    read_time(object, "expires", &lease->expires, err) < 0 ||
	    read_time(object, "granted", &lease->granted, err) < 0)
		return -1;
	if (uid && !is_within(uid, 0, UINT32_MAX - 1))
		return error_set(err, "\"uid\" must be a user's number");
	if (nodes && !json_is_string(nodes))
		return error_set(err, "\"nodes\" must be a host list in a string");
	TEXT_SET(lease->owner, json_get_text(object, "owner"));
	lease->uid = uid ? json_integer_value(uid) : NO_USER;
	return lease_fold_nodes(json_get_text(object, "nodes"), &lease->nodes, err);
}

static int read_rest(const json_t *object, struct lease_state *state, struct error *err)
{
	struct resting_key *key = ARRAY_PUSH(state->resting, state->resting_count);

	if (!key)
		return error_no_memory(err);
	if (read_key(json_object_get(object, "key"), state->kind, &key->id, err) < 0)
		return -1;
	return read_time(object, "freed", &key->freed, err);
}

static int read_each(const json_t *root, const char *name,
		     int (*read)(const json_t *, struct lease_state *, struct error *),
		     struct lease_state *state, struct error *err)
{
	const json_t *list = json_object_get(root, name);

	if (!json_is_array(list))
		return error_set(err, "\"%s\" must be a list", name);
	for (size_t i = 0; i < json_array_size(list); i++)
		if (read(json_array_get(list, i), state, err) < 0)
			return error_prefix(err, "%s[%zu]", name, i);
	return 0;
}

static int by_owner(const void *a, const void *b)
{
	return strcmp(((const struct lease *)a)->owner, ((const struct lease *)b)->owner);
}

static int check_repeats(struct lease_state *state, struct error *err)
{
	struct lease *leases = state->leases.items;
	struct keyset keys = {0};
	int rc;

	ARRAY_SORT(leases, state->leases.count, by_owner);
	for (size_t i = 1; i < state->leases.count; i++)
		if (by_owner(&leases[i - 1], &leases[i]) == 0)
			return error_set(err, "the owner %s occurs twice", leases[i].owner);
	rc = state_keys(state, &keys, err);
	keyset_free(&keys);
	return rc ? -1 : 0;
}

static int read_state(const json_t *root, struct lease_state *state, struct error *err)
{
	int64_t version = json_get_int(root, "version", 0);
	int kind = kind_find(json_get_text(root, "kind"));

	if (version > STATE_VERSION)
		return error_set(err,
				 "it has version %" PRId64
				 ", which is newer than this program's %d; "
				 "upgrade Ripstop",
				 version, STATE_VERSION);
	if (version != STATE_VERSION || kind < 0)
		return error_set(err, "expected what 'ripstop lease export' writes, with a "
				      "\"version\" and a \"kind\"");
	state->kind = (enum key_kind)kind;
	if (read_each(root, "leases", read_lease, state, err) < 0 ||
	    read_each(root, "resting", read_rest, state, err) < 0)
		return -1;
	return check_repeats(state, err);
}

int state_import(const char *text, size_t len, struct lease_state *state, struct error *err)
{
	size_t mark = len >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
	json_error_t problem;
	json_t *root =
		json_loadb(len ? text + mark : "", len - mark, JSON_REJECT_DUPLICATES, &problem);
	int rc;

	*state = (struct lease_state){0};
	/* Leaves out jansson's message, which quotes the text and so perhaps a secret. */
	if (!root)
		return error_set(err, "not valid JSON at line %d, column %d", problem.line,
				 problem.column);
	rc = read_state(root, state, err);
	json_decref(root);
	return rc;
}
