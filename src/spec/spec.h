/*
 * A spec says what a node should look like, and which ports it covers. A value that it does not set
 * is UNKNOWN in a number or a yes-or-no int, and empty in a list. A spec never changes after it is
 * made, so any thread may use it. layers.h loads one from files, and key.h lets a source add keys.
 */
#ifndef RIPSTOP_SPEC_SPEC_H
#define RIPSTOP_SPEC_SPEC_H

#include "base/clock.h"
#include "model/finding.h"
#include "source/table.h"

#define SPEC_DEFAULT_BOOT_GRACE (15 * MINUTE)

/* One entry of `ports` or `ignore`, with its ranges expanded. */
struct spec_selector {
	char name[NAME_SIZE]; /* a device, or a PCI address in the kernel's form */
	int port;	      /* UNKNOWN for every port of the device */
	bool is_pci;
	bool is_glob; /* a glob selects ports; any other entry names a port that must exist */
};

struct spec_selectors {
	struct spec_selector *items;
	size_t count;
};

/* Allowed versions, each exact or a bound such as ">=28.41.1000". Empty allows any. */
struct spec_versions {
	struct strlist allowed;
	char text[128]; /* for messages: ">=28.41.1000", or "28.39.1002 or 28.41.1000" */
};

struct spec_pcie {
	double speed; /* GT/s, at least */
	int width;    /* at least */
	int max_read_request;
	int ats;
};

#define SPEC_PCIE_UNSET                            \
	{                                          \
		UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN \
	}

struct spec_roce {
	int gid; /* whether a RoCE v2 GID is needed; UNKNOWN leaves that to the judge */
	int pfc; /* a bit for each priority, as in a port */
	int ecn;
};

struct spec_group {
	char name[NAME_SIZE];
	struct spec_selectors ports; /* empty: every port of `link_layer` */
	int count;
	enum link_layer link_layer;
	double rate_gbps;
	int mtu;
	struct spec_versions firmware;
	struct strlist boards; /* globs for the board id; one of them must match */
	struct spec_pcie pcie;
	struct spec_roce roce;
	enum severity severity; /* the limit for its findings; critical unless set */
};

struct spec_gpus {
	bool set; /* the spec has `gpus`, with any keys or none */
	int count;
};

enum threshold_state { THRESHOLD_DEFAULT, THRESHOLD_OFF, THRESHOLD_SET };

/* "120/h" is a count of 120 in a window of an hour. */
struct spec_threshold {
	enum threshold_state state;
	double count;
	int64_t window;
	double per_second;
};

#define MORE_THAN(count, window)                                            \
	{                                                                   \
		THRESHOLD_SET, (count), (window), (count)*1000.0 / (window) \
	}

/* `NAME: off` turns both off. */
struct spec_counter {
	char name[COUNTER_NAME_SIZE];
	struct spec_threshold warning, critical;
};

/* One entry of `severity`. */
struct spec_severity {
	const struct code *code;
	enum severity severity;
};

struct spec {
	struct spec_group *groups; /* in the order written */
	size_t group_count;
	struct spec_selectors ignore;
	struct spec_gpus gpus;
	int64_t boot_grace; /* the default unless set */
	struct spec_counter *counters;
	size_t counter_count;
	struct spec_severity *severities;
	size_t severity_count;
	void *sections[SOURCE_COUNT]; /* see spec_section() */

	struct strlist warnings; /* about suspicious YAML; see yaml_warn */
	char digest[17];	 /* the same for two specs with the same values */
	struct yaml *tree;	 /* the merged document; private */
	size_t selector_room;	 /* how many more names the parser accepts; private */
};

/* Parses one text as the only layer, for a node with no name or product. NULL on failure. */
struct spec *spec_parse(const char *text, const char *name, struct error *err);
void spec_destroy(struct spec *spec);

/* The merged document, which is valid as a push. NULL without memory. */
json_t *spec_to_json(const struct spec *spec);
/* The same as YAML; with `origins`, a comment names the file and line of each value. */
void spec_to_yaml(const struct spec *spec, bool origins, struct buf *out);

/* Everything below takes a NULL spec as an empty one. */

/* Whether it has no key but `version`, which every spec is given. */
bool spec_is_empty(const struct spec *spec);
int64_t spec_boot_grace(const struct spec *spec);
/* The values of a source's own keys, in the source's own type. Unset keys hold their defaults. */
const void *spec_section(const struct spec *spec, enum source_id source);
/* The enum severity that the spec gives the code, or UNKNOWN. */
int spec_severity(const struct spec *spec, const struct code *code);
/* NULL if there is none. */
const struct spec_group *spec_group(const struct spec *spec, const char *name);
const struct spec_counter *spec_counter(const struct spec *spec, const char *name);

/* With a NULL port, only the device is compared. */
bool spec_selector_matches(const struct spec_selector *selector, const struct device *device,
			   const struct port *port);
/* As it would be written: mlx5_4, mlx5_4:1 or 0000:4d:00.0. */
void spec_selector_text(const struct spec_selector *selector, char text[SUBJECT_SIZE]);

/* Whether `ignore` covers the whole device; with a port, that port. It wins over any group. */
bool spec_ignores(const struct spec *spec, const struct device *device);
bool spec_ignores_port(const struct spec *spec, const struct device *device,
		       const struct port *port);
/* Whether `ignore` covers what a selector names, so that its absence is no fault. */
bool spec_ignores_selector(const struct spec *spec, const struct spec_selector *selector);

/*
 * Whether the port is judged at all. Ignored ports and management cards never are. Planes,
 * representors and virtual functions are judged only if a group names them; virtual functions are
 * also judged on a node that has nothing else.
 */
bool spec_covers(const struct spec *spec, const struct snapshot *snapshot,
		 const struct device *device, const struct port *port);
/* Whether the group names the port explicitly, and not by a glob or a link layer. */
bool spec_group_names(const struct spec_group *group, const struct device *device,
		      const struct port *port);
/*
 * Whether the group names or selects a covered port. Groups may overlap, as when gpud's push
 * counts ports that another group names: use this for `count`, and for ${ports.GROUP}.
 */
bool spec_group_has(const struct spec *spec, const struct spec_group *group,
		    const struct snapshot *snapshot, const struct device *device,
		    const struct port *port);
/* The port's own group: the first that names it, else the first that selects it; or NULL. */
const struct spec_group *spec_group_of(const struct spec *spec, const struct snapshot *snapshot,
				       const struct device *device, const struct port *port);

/* Whether one of the globs matches the name, in any letter case. An empty list allows any. */
bool spec_globs_allow(const struct strlist *globs, const char *name);
/* `version` must be known. Numbers in it compare as numbers: 28.9 is older than 28.41. */
bool spec_versions_allow(const struct spec_versions *versions, const char *version);

#endif
