/*
 * The texts of a spec's layers, and the spec that they compile to on one node. Reading and
 * compiling are separate steps, so that an agent can try a push before it stores it, and can keep
 * the last good texts. Any thread, one at a time for each set of texts.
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
	SPEC_ERROR = -1, /* a layer is unreadable or invalid: the verdict is unknown */
	SPEC_NONE,	 /* no file and no push */
	SPEC_LOADED,
	SPEC_NO_MATCH, /* no document matches this node: the verdict is unknown */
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
/* The same without pushed.yaml, so that a push can replace a file that cannot be read. */
int spec_texts_read_files(struct spec_texts *texts, const struct spec_paths *paths,
			  struct error *err);
/* Reads a file, or standard input for "-", as the only layer. */
int spec_texts_read_alone(struct spec_texts *texts, const char *path, struct error *err);
/* Appends a copy of the text. */
int spec_texts_add(struct spec_texts *texts, enum spec_layer layer, const char *name,
		   const char *text, size_t len, struct error *err);
/* Replaces the pushed layer with a copy of `text`, named after its file. NULL removes it. */
int spec_texts_set_pushed(struct spec_texts *texts, const struct spec_paths *paths,
			  const char *text, size_t len, struct error *err);
/* NULL if there is none. */
const struct spec_text *spec_texts_pushed(const struct spec_texts *texts);
/* Whether it is only white space, as after a write to a full disk or a failed `command >FILE`. */
bool spec_text_is_blank(const struct spec_text *source);
/* Fails if a file that had content in `before` is blank in `texts`. */
int spec_texts_check_emptied(const struct spec_texts *texts, const struct spec_texts *before,
			     struct error *err);
bool spec_texts_equal(const struct spec_texts *a, const struct spec_texts *b);
/* These two fill empty texts, and leave them empty on failure. */
int spec_texts_copy(struct spec_texts *to, const struct spec_texts *from, struct error *err);
int spec_texts_from_json(struct spec_texts *texts, const json_t *json, struct error *err);
/* For texts that compiled. NULL without memory. */
json_t *spec_texts_to_json(const struct spec_texts *texts);
void spec_texts_free(struct spec_texts *texts);

/* Every spec that some node could get, for a caller that has no node. */
struct spec_variants {
	struct spec **items;
	size_t count;
};

/*
 * Fills empty `variants` with one spec for each distinct `match`, merged with the documents that
 * have no `match`. Those documents are also a variant by themselves if they have groups, or if
 * there is no other variant.
 */
int spec_compile_variants(const struct spec_texts *texts, struct spec_variants *variants,
			  struct error *err);
void spec_variants_free(struct spec_variants *variants);

/*
 * Applies the `body` of gpud's updateConfig to the current pushed layer, which may be NULL, and
 * writes the new layer. Returns 1 on success, 0 if the body is only about other components, and -1
 * if it is invalid.
 */
int spec_from_gpud(const char *body, size_t len, const struct spec_text *pushed, struct buf *out,
		   struct error *err);

#endif
