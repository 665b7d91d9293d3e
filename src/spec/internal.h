/* What the files of this folder share. A NULL node is a key that was not given. Any thread. */
#ifndef RIPSTOP_SPEC_INTERNAL_H
#define RIPSTOP_SPEC_INTERNAL_H

#include "spec/key.h"
#include "spec/layers.h"

enum {
	MOST_DROP_INS = 64,
	MOST_DOCUMENTS = 256,
	MOST_ENTRIES = 256, /* in one map or list */
	MOST_SELECTORS = 4096,
	MOST_HOSTS = 131072,
};

/* keys.c */
enum { MOST_KEYS = 128, KEY_PATH_SIZE = 64, OWNER_SHARED = SOURCE_COUNT };

/* The keys of all sources and the shared ones, in the order in which they are parsed. */
struct key_list {
	struct listed_key {
		const struct spec_key *key;
		int owner; /* an enum source_id, or OWNER_SHARED */
	} items[MOST_KEYS];
	size_t count;
};

void key_list_fill(struct key_list *keys);
/* NULL if there is no such key. `parent` is NULL for the top level. */
const struct spec_key *key_find(const struct key_list *keys, const char *parent, const char *name);
/* The names that are valid in `parent`, or at the top level for NULL. NULL-terminated. */
void key_names(const struct key_list *keys, const char *parent, const char *names[MOST_KEYS + 1]);
/* Such as "gpus.count". */
void key_path(const struct spec_key *key, char path[KEY_PATH_SIZE]);
/* The key's value in a document, or NULL. */
const struct yaml *key_value(const struct spec_key *key, const struct yaml *document);

/* shared_keys.c: the keys that no one source owns. Their section is the spec itself. */
extern const struct spec_key shared_keys[];

/* layers.c */
void drop_text(struct spec_texts *texts, size_t index);

/* parse.c: parses every key except `match`. The result has no tree and no digest. */
struct spec *parse_document(const struct yaml *document, struct error *err);

/* values.c */
int parse_link_layer(const struct yaml *node, enum link_layer *layer, struct error *err);
int parse_rate(const struct yaml *node, double *gbps, struct error *err);
int parse_roce(const struct yaml *node, struct spec_roce *roce, struct error *err);

/* selector.c: `room` is how many more selectors the document may have. */
int parse_selectors(const struct yaml *node, struct spec_selectors *selectors, size_t *room,
		    struct error *err);
/* text_glob in any letter case. */
bool glob_any_case(const char *pattern, const char *text);

/* match.c: 1 if the node fits, 0 if not. `room` is how many more hosts may be listed. */
int match_node(const struct yaml *match, const char *host, const char *product, size_t *room,
	       struct error *err);

/* merge.c: merges `from` into `into`. A key set to "null" or "~" is removed. */
int merge_maps(struct yaml *into, const struct yaml *from, struct error *err);
/* Whether the map has that key, set to "null" or "~". */
bool merge_removes(const struct yaml *map, const char *key);

/* write.c */
void write_document(const struct yaml *document, bool origins, struct buf *out);

/* digest.c */
void digest_spec(struct spec *spec);

#endif
