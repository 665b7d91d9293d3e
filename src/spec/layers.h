/*
 * The texts of a spec's layers, and the spec that they give on one node. Reading and compiling are
 * apart so that an agent can try a push before it stores it, and keep the last texts that were
 * good. Any thread, one at a time for each set of sources.
 */
#ifndef RIPSTOP_SPEC_LAYERS_H
#define RIPSTOP_SPEC_LAYERS_H

#include "spec/spec.h"

#define SPEC_FILE "/etc/ripstop/spec.yaml"
#define SPEC_STATE_DIR "/var/lib/ripstop"
#define SPEC_PUSHED_NAME "pushed.yaml"

struct spec_paths {
	const char *root;      /* NULL for "/" */
	const char *file;      /* in place of SPEC_FILE under the root; it must exist */
	const char *state_dir; /* in place of SPEC_STATE_DIR under the root */
};

enum spec_layer { LAYER_BASE, LAYER_DROP_IN, LAYER_PUSHED };

struct spec_text {
	enum spec_layer layer;
	char *name; /* the file's path, for messages */
	char *text;
	size_t len;
};

/* In the order in which they are merged. Start it as {0}. */
struct spec_texts {
	struct spec_text *items;
	size_t count;
};

enum spec_status {
	SPEC_ERROR = -1, /* a layer cannot be read or is wrong: the verdict is unknown */
	SPEC_NONE,	 /* no file and no push */
	SPEC_LOADED,
	SPEC_NO_MATCH, /* no document is for this node: the verdict is unknown */
};

/*
 * Reads and compiles. *spec is NULL unless it returns SPEC_LOADED; `err` explains SPEC_ERROR and
 * SPEC_NO_MATCH. `host` and `product` are for `match`, and may be NULL or empty if unknown.
 */
enum spec_status spec_load(const struct spec_paths *paths, const char *host, const char *product,
			   struct spec **spec, struct error *err);
enum spec_status spec_compile(const struct spec_texts *texts, const char *host, const char *product,
			      struct spec **spec, struct error *err);

/* Fills empty `texts`, and leaves them empty on failure. */
int spec_texts_read(struct spec_texts *texts, const struct spec_paths *paths, struct error *err);
/* The same without pushed.yaml, which may be past reading when a push comes to replace it. */
int spec_texts_read_files(struct spec_texts *texts, const struct spec_paths *paths,
			  struct error *err);
/* A file, or standard input for "-", as the only layer. */
int spec_texts_read_alone(struct spec_texts *texts, const char *path, struct error *err);
/* Appends a copy of the text. */
int spec_texts_add(struct spec_texts *texts, enum spec_layer layer, const char *name,
		   const char *text, size_t len, struct error *err);
/* Replaces the pushed layer by a copy of `text`, named as its file would be; NULL drops it. */
int spec_texts_set_pushed(struct spec_texts *texts, const struct spec_paths *paths,
			  const char *text, size_t len, struct error *err);
/* NULL if there is none. */
const struct spec_text *spec_texts_pushed(const struct spec_texts *texts);
/* As a full disk leaves a file, or a command that failed before its '>' or '|'. */
bool spec_text_is_blank(const struct spec_text *source);
/* Fails if a file that said something in `before` is blank in `texts`. */
int spec_texts_check_emptied(const struct spec_texts *texts, const struct spec_texts *before,
			     struct error *err);
bool spec_texts_equal(const struct spec_texts *a, const struct spec_texts *b);
/* These two fill empty sources, and leave them empty on failure. */
int spec_texts_copy(struct spec_texts *to, const struct spec_texts *from, struct error *err);
int spec_texts_from_json(struct spec_texts *texts, const json_t *json, struct error *err);
/* For sources that compiled. NULL without memory. */
json_t *spec_texts_to_json(const struct spec_texts *texts);
void spec_texts_free(struct spec_texts *texts);

/* Every spec that some node could get, for a caller that has no node. */
struct spec_variants {
	struct spec **items;
	size_t count;
};

/*
 * One spec for each distinct `match`, merged with the documents that have none; and those alone, if
 * there is no `match` or they have groups of their own. Fills empty `variants`.
 */
int spec_compile_variants(const struct spec_texts *texts, struct spec_variants *variants,
			  struct error *err);
void spec_variants_free(struct spec_variants *variants);

/*
 * Writes the pushed layer that follows from gpud's updateConfig `body` and the pushed layer so far,
 * which may be NULL. Returns 1; 0 if the body is only about other components; -1 if it is wrong.
 */
int spec_from_gpud(const char *body, size_t len, const struct spec_text *pushed, struct buf *out,
		   struct error *err);

#endif
