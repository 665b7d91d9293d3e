/*
 * How a source adds keys to the spec: it lists a `struct spec_key` for each in its schema. src/spec
 * then refuses unknown keys, merges the layers, writes the result and computes the digest. The
 * source only parses each value into its section, which spec_section() returns. Any thread.
 */
#ifndef RIPSTOP_SPEC_KEY_H
#define RIPSTOP_SPEC_KEY_H

#include "base/hash.h"
#include "base/text.h"
#include "spec/values.h"

/* Stores a value in the source's section. On failure, it sets `err` with yaml_error(). */
typedef int spec_parse_fn(const struct yaml *node, void *section, struct error *err);

struct spec_key {
	const char *name;
	/*
	 * The top-level map that holds the key, such as "gpus" or a new one; NULL for the top
	 * level. Give each value of a map its own row, so that a later row changes no digest.
	 */
	const char *parent;

	/*
	 * Set one of these; it is called only if the spec has the key. Use `parse_entry` for a map
	 * whose keys the operator chooses. It gets each entry, up to 256.
	 */
	spec_parse_fn *parse, *parse_entry;
	/*
	 * Required. Adds the key's parsed value to `hash`. It is called only if the spec sets the
	 * key, so specs that do not use a new key keep their digests.
	 */
	uint64_t (*digest)(uint64_t hash, const void *section);

	/*
	 * Which values `spec show` and the API write as numbers and as booleans: the key's own
	 * name, or names inside its value. Everything else is text, since version 1.10 is not 1.1.
	 */
	const char *const *numbers, *const *booleans;
	/*
	 * The key only adjusts a default, so a push that drops it is not reported as removing a
	 * check.
	 */
	bool only_tunes;

	/* Keeps the first release's digests and order of keys. A new key leaves this out. */
	struct {
		int position; /* from 1 */
		bool summed;  /* see digest.c */
	} v1;
};

/*
 * For `digest`, along with hash64_integer(). Where order has no meaning, as in a map, hash each
 * item from the same start and add up the results.
 */
uint64_t spec_digest_text(uint64_t hash, const char *text);
uint64_t spec_digest_number(uint64_t hash, double number);
uint64_t spec_digest_versions(uint64_t hash, const struct spec_versions *versions);
uint64_t spec_digest_globs(uint64_t hash, const struct strlist *globs);
uint64_t spec_digest_pcie(uint64_t hash, const struct spec_pcie *pcie);

#endif
