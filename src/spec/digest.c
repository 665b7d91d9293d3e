/*
 * The digest tells a fleet's specs apart. It is computed from the parsed values, so spelling and
 * layering do not affect it. It does not protect against forgery.
 *
 * A spec must keep its digest from one release to the next. The hash is built in this order:
 *
 *  1. the sum of the hashes of the first release's `summed` keys;
 *  2. the first release's other keys, by position, whether the spec sets them or not;
 *  3. each newer key with its path, but only if the spec sets it.
 */
#include <inttypes.h>

#include "spec/internal.h"

/* A later layer can remove every entry of a map, and what remains then asks for nothing. */
static bool is_set(const struct spec_key *key, const struct spec *spec)
{
	const struct yaml *value = key_value(key, spec->tree);

	return value && (value->type != YAML_MAP || value->count);
}

static uint64_t add_value(uint64_t hash, const struct listed_key *listed, const struct spec *spec)
{
	const void *section = listed->owner == OWNER_SHARED ? spec : spec->sections[listed->owner];

	return listed->key->digest ? listed->key->digest(hash, section) : hash;
}

static uint64_t add_newer_key(uint64_t hash, const struct listed_key *listed,
			      const struct spec *spec)
{
	char path[KEY_PATH_SIZE];

	if (!is_set(listed->key, spec))
		return hash;
	key_path(listed->key, path);
	return hash64_integer(spec_digest_text(hash, path), add_value(HASH64_START, listed, spec));
}

void digest_spec(struct spec *spec)
{
	struct key_list keys;
	uint64_t sum = 0, hash;

	key_list_fill(&keys);
	for (size_t i = 0; i < keys.count; i++)
		if (keys.items[i].key->v1.summed)
			sum += add_value(HASH64_START, &keys.items[i], spec);
	hash = hash64_integer(HASH64_START, sum);
	for (size_t i = 0; i < keys.count; i++)
		if (!keys.items[i].key->v1.position)
			hash = add_newer_key(hash, &keys.items[i], spec);
		else if (!keys.items[i].key->v1.summed)
			hash = add_value(hash, &keys.items[i], spec);
	TEXT_FORMAT(spec->digest, "%016" PRIx64, hash);
}
