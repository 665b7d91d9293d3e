/* Compiles the layers' texts: checks every document, picks this node's, and merges them. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "spec/internal.h"

struct document {
	struct yaml *tree;
	const struct yaml *match;
	enum spec_layer layer;
	bool chosen;
};

struct compiler {
	const char *host, *product;
	struct document *documents;
	size_t count;
	size_t host_room;
	struct error *err;
};

/* Every node checks every document, so an error is also found where `match` does not apply. */
static int check_document(struct compiler *c, struct document *document)
{
	struct spec *alone = parse_document(document->tree, c->err);
	int fits;

	if (!alone)
		return -1;
	spec_destroy(alone);
	yaml_warn_blank(document->tree, "match", "the document applies to every node");
	document->match = yaml_get(document->tree, "match");
	fits = match_node(document->match, c->host, c->product, &c->host_room, c->err);
	document->chosen = fits > 0;
	return fits < 0 ? -1 : 0;
}

/* libyaml accepts UTF-16, but such a text could not be stored or forwarded as JSON. */
static struct yaml *parse_text(const struct spec_text *item, struct error *err)
{
	if (!text_starts(item->text, "\xff\xfe") && !text_starts(item->text, "\xfe\xff"))
		return yaml_parse(item->text, item->len, item->name, err);
	error_set(err, "%s:1: this is UTF-16; save the file as UTF-8 text", item->name);
	return NULL;
}

static int add_text(struct compiler *c, const struct spec_text *item)
{
	struct yaml *trees = parse_text(item, c->err);
	int rc = trees ? 0 : -1;

	for (size_t i = 0; rc == 0 && i < trees->count; i++) {
		struct document *document;

		if (c->count == MOST_DOCUMENTS) {
			rc = yaml_error(trees->items[i], c->err,
					"more documents than the limit of %d", MOST_DOCUMENTS);
		} else if (!(document = ARRAY_PUSH(c->documents, c->count))) {
			rc = error_no_memory(c->err);
		} else {
			*document = (struct document){trees->items[i], .layer = item->layer};
			trees->items[i] = NULL;
			rc = check_document(c, document);
		}
	}
	yaml_destroy(trees);
	return rc;
}

static int add_texts(struct compiler *c, const struct spec_texts *texts)
{
	c->host_room = MOST_HOSTS;
	for (size_t i = 0; i < texts->count; i++)
		if (add_text(c, &texts->items[i]) < 0)
			return -1;
	return 0;
}

static void compiler_free(struct compiler *c)
{
	for (size_t i = 0; i < c->count; i++)
		yaml_destroy(c->documents[i].tree);
	free(c->documents);
}

/*
 * Whether the chosen documents amount to a spec for this node. If the main file has no document for
 * it, a layer that only adjusts settings must not be mistaken for the node's whole spec. Nor must
 * one with only `host` or `modules`, which a site often gives to all its nodes alike.
 */
static bool covers_node(const struct compiler *c)
{
	bool has_base = c->count && c->documents[0].layer == LAYER_BASE;

	for (size_t i = 0; i < c->count; i++) {
		const struct document *document = &c->documents[i];

		if (document->chosen &&
		    (!has_base || document->layer == LAYER_BASE || document->match ||
		     yaml_get(document->tree, "groups") || yaml_get(document->tree, "gpus")))
			return true;
	}
	return !c->count;
}

static struct yaml *merge_chosen(const struct compiler *c)
{
	static const char first[] = "version: 1", last[] = "{version: 1, match: null}";
	struct yaml *merged = yaml_parse_config(first, strlen(first), "", c->err);
	struct yaml *overrides = merged ? yaml_parse_config(last, strlen(last), "", c->err) : NULL;
	int rc = overrides ? 0 : -1;

	for (size_t i = 0; rc == 0 && i < c->count; i++)
		if (c->documents[i].chosen)
			rc = merge_maps(merged, c->documents[i].tree, c->err);
	if (rc < 0 || merge_maps(merged, overrides, c->err) < 0) {
		yaml_destroy(merged);
		merged = NULL;
	}
	yaml_destroy(overrides);
	return merged;
}

static struct spec *build(const struct compiler *c)
{
	struct yaml *merged = merge_chosen(c);
	struct spec *spec = merged ? parse_document(merged, c->err) : NULL;

	if (!spec) {
		yaml_destroy(merged);
		return NULL;
	}
	spec->tree = merged;
	digest_spec(spec);
	for (size_t i = 0; i < c->count; i++)
		if (c->documents[i].chosen)
			yaml_warnings(c->documents[i].tree, &spec->warnings);
	return spec;
}

static enum spec_status no_match(const struct compiler *c)
{
	error_set(c->err,
		  "%s: no document matches this node (host '%s', product '%s'); "
		  "correct 'match', or add a document for this kind of node",
		  c->documents[0].tree->file, c->host && c->host[0] ? c->host : "unknown",
		  c->product && c->product[0] ? c->product : "unknown");
	return SPEC_NO_MATCH;
}

enum spec_status spec_compile(const struct spec_texts *texts, const char *host, const char *product,
			      struct spec **spec, struct error *err)
{
	struct compiler c = {.host = host, .product = product, .err = err};
	enum spec_status status;

	*spec = NULL;
	if (!texts->count)
		return SPEC_NONE;
	if (add_texts(&c, texts) < 0)
		status = SPEC_ERROR;
	else if (!covers_node(&c))
		status = no_match(&c);
	else
		status = (*spec = build(&c)) ? SPEC_LOADED : SPEC_ERROR;
	compiler_free(&c);
	return status;
}

enum spec_status spec_load(const struct spec_paths *paths, const char *host, const char *product,
			   struct spec **spec, struct error *err)
{
	struct spec_texts texts = {0};
	enum spec_status status = SPEC_ERROR;

	*spec = NULL;
	if (spec_texts_read(&texts, paths, err) == 0)
		status = spec_compile(&texts, host, product, spec, err);
	spec_texts_free(&texts);
	return status;
}

struct spec *spec_parse(const char *text, const char *name, struct error *err)
{
	struct spec_texts texts = {0};
	struct spec *spec = NULL;

	if (spec_texts_add(&texts, LAYER_BASE, name, text, strlen(text), err) == 0)
		spec_compile(&texts, NULL, NULL, &spec, err);
	spec_texts_free(&texts);
	return spec;
}

static bool same_values(const struct yaml *a, const struct yaml *b)
{
	if (yaml_count(a) != yaml_count(b))
		return false;
	for (size_t i = 0; i < yaml_count(a); i++)
		if (!text_equal(yaml_item(a, i)->text, yaml_item(b, i)->text))
			return false;
	return true;
}

static bool same_match(const struct yaml *a, const struct yaml *b)
{
	return same_values(yaml_get(a, "host"), yaml_get(b, "host")) &&
	       same_values(yaml_get(a, "product"), yaml_get(b, "product"));
}

/* Chooses the documents that have this `match` or none. Returns the first that has this one. */
static size_t choose(struct compiler *c, const struct yaml *match)
{
	size_t first = c->count;

	for (size_t i = c->count; i--;) {
		struct document *document = &c->documents[i];

		if (same_match(document->match, match))
			first = i;
		document->chosen = first == i || same_match(document->match, NULL);
	}
	return first;
}

/* Takes ownership of the spec, which is NULL if it could not be built. */
static int add_variant(struct spec_variants *variants, struct spec *spec, struct error *err)
{
	struct spec **slot = spec ? ARRAY_PUSH(variants->items, variants->count) : NULL;

	if (slot) {
		*slot = spec;
		return 0;
	}
	if (spec)
		error_no_memory(err);
	spec_destroy(spec);
	return -1;
}

static int add_variants(struct compiler *c, struct spec_variants *variants)
{
	struct spec *common;

	for (size_t i = 0; i < c->count; i++) {
		const struct yaml *match = c->documents[i].match;

		if (!same_match(match, NULL) && choose(c, match) == i &&
		    add_variant(variants, build(c), c->err) < 0)
			return -1;
	}
	choose(c, NULL);
	common = build(c);
	if (!common || common->group_count || !variants->count)
		return add_variant(variants, common, c->err);
	spec_destroy(common);
	return 0;
}

int spec_compile_variants(const struct spec_texts *texts, struct spec_variants *variants,
			  struct error *err)
{
	struct compiler c = {.err = err};
	int rc = add_texts(&c, texts) < 0 ? -1 : add_variants(&c, variants);

	if (rc < 0)
		spec_variants_free(variants);
	compiler_free(&c);
	return rc;
}

void spec_variants_free(struct spec_variants *variants)
{
	for (size_t i = 0; i < variants->count; i++)
		spec_destroy(variants->items[i]);
	free(variants->items);
	*variants = (struct spec_variants){0};
}
