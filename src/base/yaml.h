/*
 * YAML (and so JSON) as a tree in which every node knows its file and line, so that each message
 * can say "FILE:LINE: KEY: cause". Aliases and "<<" are expanded; a repeated key is an error.
 * Any thread.
 */
#ifndef RIPSTOP_BASE_YAML_H
#define RIPSTOP_BASE_YAML_H

#include <stdbool.h>
#include <stdint.h>

#include "base/strlist.h"

#define YAML_MAX_BYTES ((size_t)1 << 20)
#define YAML_MAX_DEPTH 32
#define YAML_MAX_NODES 100000 /* counted after aliases are expanded */
#define YAML_MAX_WARNINGS 20

enum yaml_type { YAML_NULL, YAML_SCALAR, YAML_LIST, YAML_MAP };

struct yaml {
	enum yaml_type type;
	char *key;  /* set in the children of a map */
	char *text; /* a scalar's, whether quoted or not; for YAML_NULL, as it was spelled */
	struct yaml **items;
	size_t count;
	char *file;
	unsigned line;
	struct strlist warnings; /* see yaml_warn */
};

/* Returns a list with one item for each document. `file` is for messages. */
struct yaml *yaml_parse(const char *text, size_t len, const char *file, struct error *err);
/*
 * Reads a configuration file: one document that is a map (or empty), and has "version: 1" or no
 * version. Returns that map. errno is ENOENT if the file is missing.
 */
struct yaml *yaml_load_config(const char *path, struct error *err);
/* The same for text that was read already. */
struct yaml *yaml_parse_config(const char *text, size_t len, const char *file, struct error *err);
struct yaml *yaml_copy(const struct yaml *node);
/* Appends `item` to a list or map, which then owns it, even on failure. */
int yaml_append(struct yaml *parent, struct yaml *item);
void yaml_destroy(struct yaml *node);

/* Sets "FILE:LINE: KEY: message" and returns -1. */
int yaml_error(const struct yaml *node, struct error *err, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* Puts "FILE:LINE: KEY: " before the message, and the node's first warning after it. */
int yaml_blame(const struct yaml *node, struct error *err);

/*
 * A file with a likely mistake still loads. The parser and the readers leave warnings on its
 * nodes, and the program shows them once it has read the whole file.
 *
 * Leaves a warning on the node, unless it is NULL or already has the same. This changes a const
 * node, so call it only while the file is being read, before other threads see the tree.
 */
void yaml_warn(const struct yaml *node, const char *format, ...) PRINTF_LIKE(2, 3);
/* The key's node if it is written with no value, else NULL. "null" is not blank. */
const struct yaml *yaml_blank(const struct yaml *map, const char *key);
/* If the key is blank, warns "has no value, so CONSEQUENCE; give it one, or take the key out". */
void yaml_warn_blank(const struct yaml *map, const char *key, const char *consequence);
/*
 * Appends the tree's warnings as "FILE:LINE: KEY: message", up to YAML_MAX_WARNINGS in the list.
 * A blank key that no reader has warned of gets a general warning. The tree may be NULL.
 */
void yaml_warnings(const struct yaml *tree, struct strlist *lines);
/* For programs: writes the warnings with log_warning. */
void yaml_log_warnings(const struct yaml *tree);

/*
 * Everything below takes NULL, or a key with no value, as "not given": it succeeds and leaves the
 * output alone, so that the caller sets its defaults first.
 */
const struct yaml *yaml_get(const struct yaml *map, const char *key);
/* A map with none but the `known` keys (NULL-terminated; NULL allows any). */
int yaml_map(const struct yaml *node, const char *const *known, struct error *err);
/* For a map's "version" key. */
int yaml_version(const struct yaml *map, struct error *err);
/* A list's length and items. A single value counts as a list of one. */
size_t yaml_count(const struct yaml *node);
const struct yaml *yaml_item(const struct yaml *node, size_t index);

/* The tree still owns the text. */
int yaml_string(const struct yaml *node, const char **text, struct error *err);
/* A copy in a char array; a text that does not fit is an error. */
int yaml_text(const struct yaml *node, char *text, size_t size, struct error *err);
int yaml_strings(const struct yaml *node, struct strlist *texts, struct error *err);
int yaml_bool(const struct yaml *node, bool *value, struct error *err);
int yaml_integer(const struct yaml *node, int64_t min, int64_t max, int64_t *value,
		 struct error *err);
int yaml_duration(const struct yaml *node, int64_t min, int64_t *ms, struct error *err);
int yaml_size(const struct yaml *node, int64_t *bytes, struct error *err);
int yaml_percent(const struct yaml *node, double *percent, struct error *err);
/* The index of the value, in any letter case, in a NULL-terminated list. */
int yaml_choice(const struct yaml *node, const char *const *choices, int *index, struct error *err);

#endif
