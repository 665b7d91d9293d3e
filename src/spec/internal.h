/* What the files of this folder share. A NULL node is a key that was not given. Any thread. */
#ifndef RIPSTOP_SPEC_INTERNAL_H
#define RIPSTOP_SPEC_INTERNAL_H

#include "base/yaml.h"
#include "spec/layers.h"

#define OFF_WORDS "off|no|false|none"

enum {
	MOST_DROP_INS = 64,
	MOST_DOCUMENTS = 256,
	MOST_ENTRIES = 256, /* groups, modules, counters, or versions in one list */
	MOST_SELECTORS = 4096,
	MOST_HOSTS = 131072,
	MOST_GBPS = 12800,
	LEAST_MTU = 68,
	MOST_MTU = 65536,
};

/* parse.c: all but `match`. The result has no tree and no digest. */
struct spec *parse_document(const struct yaml *document, struct error *err);

/* values.c */
int parse_int(const struct yaml *node, int min, int max, int *value, struct error *err);
int parse_yes_no(const struct yaml *node, int *value, struct error *err);
int parse_link_layer(const struct yaml *node, enum link_layer *layer, struct error *err);
int parse_rate(const struct yaml *node, double *gbps, struct error *err);
int parse_pcie(const struct yaml *node, struct spec_pcie *pcie, struct error *err);
int parse_roce(const struct yaml *node, struct spec_roce *roce, struct error *err);
int parse_threshold(const struct yaml *node, struct spec_threshold *threshold, struct error *err);
/* Whether the node is one of the words between '|', in any letter case. */
bool is_word(const struct yaml *node, const char *words);
bool is_pcie_speed(double speed);
bool is_pcie_width(int width);
bool is_read_request(int64_t bytes);
/* How a spec spells a known link layer. */
const char *link_layer_word(enum link_layer layer);

/* selector.c: `room` is how many more the document may have. */
int parse_selectors(const struct yaml *node, struct spec_selectors *selectors, size_t *room,
		    struct error *err);
int selector_from_text(struct spec_selector *selector, const char *text, struct error *err);
/* text_glob in any letter case. */
bool glob_any_case(const char *pattern, const char *text);

/* version.c */
int parse_versions(const struct yaml *node, struct spec_versions *versions, struct error *err);
int parse_boards(const struct yaml *node, struct strlist *boards, struct error *err);
bool is_exact_version(const char *text);

/* match.c: 1 if the node fits, 0 if not. `room` is how many more hosts may be listed. */
int match_node(const struct yaml *match, const char *host, const char *product, size_t *room,
	       struct error *err);

/* merge.c: lays one map over another. A key set to "null" or "~" is taken out. */
int merge_maps(struct yaml *into, const struct yaml *from, struct error *err);
/* Whether the map has that key, set to "null" or "~". */
bool merge_removes(const struct yaml *map, const char *key);

/* write.c */
void write_document(const struct yaml *document, bool origins, struct buf *out);
/* Adds text, in quotes if a YAML reader could take it for anything else. */
void write_text(const char *text, struct buf *out);

/* digest.c */
void digest_spec(struct spec *spec);

#endif
