/*
 * A source of facts: one folder under src/source that reads something about the node, judges it and
 * shows it. The reader, the judge, the spec and the renderers know sources only through this file.
 *
 * The interface has two halves, so that a program that only parses specs or findings links no
 * reader. The schema is what a source declares. The reader, rules and output run on a node.
 */
#ifndef RIPSTOP_SOURCE_SOURCE_H
#define RIPSTOP_SOURCE_SOURCE_H

#include "model/finding.h"
#include "source/table.h"
#include "source/traits.h"

struct spec_counter;
struct spec_key;

/* NAME_schema, in the source's spec.c. Only the name and the codes are required. Any thread. */
struct source_schema {
	const char *name;
	const struct code *const *codes; /* NULL-terminated */

	/* Its keys in the spec, ended by {0}: see spec/key.h. */
	const struct spec_key *keys;
	/* Required with `keys`. They are parsed into a copy of this struct: see spec_section(). */
	const void *default_section;
	size_t section_size;
	/* Frees what the section points to, also after a failed parse. */
	void (*free_section)(void *section);
	/* Its well-known counters, NULL-terminated, to point out typos in the spec's `counters`. */
	const char *const *common_counters;
	/* Their thresholds where the spec gives none, ended by {""}. A name may have one '*'. */
	const struct spec_counter *default_limits;

	/* `fleet diff` gives `traits` this member, which the `json` hook writes: see traits.h. */
	const char *member;
	int (*traits)(const struct traits_sink *sink, json_t *value);
};

extern const struct source_schema *const source_schemas[SOURCE_COUNT];

struct learner;
struct series;
struct spec;

struct helper;
struct reader;

/* The parts of a sweep, which is one reading of the node. The agent has an interval for each. */
enum {
	SWEEP_STATE = 1 << 0,	 /* judged ports' states, carrier changes, bond members */
	SWEEP_COUNTERS = 1 << 1, /* counters, ethtool statistics, resources and who holds them */
	SWEEP_PCIE = 1 << 2,	 /* GPUs, links, AER counts */
	SWEEP_CONFIG = 1 << 3,	 /* what seldom changes: firmware, netdevs, MTU, GIDs, modules */
	SWEEP_CABLES = 1 << 4,	 /* far ends and module EEPROMs, which are slow to read */
	SWEEP_ALL = (1 << 5) - 1,
	SWEEP_LOG = 1 << 5, /* the kernel's log: each second, and when it has new records */
	SWEEP_DUE = 1 << 6, /* a source whose `next_read` has come; only the engine asks for it */
};

/* What `read` returns if it has read nothing because of maintenance: see struct tree. */
enum { READ_PAUSED = 1 };

/*
 * NAME_reader, in the source's read.c. For each reading the engine allocates `size` zeroed bytes,
 * calls `prepare` and `read`, and then puts them in snapshot->readings[id].values. Only `read` may
 * block: it runs on a worker thread, and the other hooks on the node's. Every hook may be NULL.
 *
 * `read` should return within reader_time_left. A source with a `prepare` hook is read again when
 * the spec changes. It is also read for a dry run, whose values are judged once and then freed.
 */
struct source_reader {
	unsigned sweeps; /* the SWEEP_ parts that read this source */
	size_t size;	 /* of its values */
	bool pauses;	 /* it pauses in maintenance, and so is read as one starts and ends */
	/* Copies what `read` needs from the spec (may be NULL) and the last snapshot. -1 fails. */
	int (*prepare)(void *values, const struct snapshot *snapshot, const struct spec *spec);
	/* Reads through reader/tree.h. If it returns -1, the source is unreadable for `err`. */
	int (*read)(void *values, struct reader *reader, struct error *err);
	/* Runs in a helper process, for each call that `read` makes: see reader/helper.h. */
	int (*helper)(const struct helper *helper, struct error *err);
	/* Sets the shared members of the snapshot that follow from the values. */
	void (*publish)(void *values, struct snapshot *snapshot);
	/* When to read again, whatever the sweeps, on the monotonic clock; 0 for no such time. */
	int64_t (*next_read)(const void *values);
	/* Frees what the values point to. */
	void (*free_values)(void *values);
	/* Whether the rules use a line of the kernel's log. `check` keeps no others. Any thread. */
	bool (*wants_record)(const char *text);

	/* For state that lasts between reads, which `read` finds in reader->state. NULL fails. */
	void *(*open)(void);
	void (*close)(void *state);
	/* Only for the source that reads the log: a descriptor that signals new records. */
	int (*fd)(const void *state);

	/*
	 * In place of `read`, for the sources that fill in the inventory: inventory/read_units.h.
	 */
	const struct device_source *devices;
	const struct function_source *functions;
};

struct evaluation;
struct judge_memory;
struct state_type;

/* A set of sources is an unsigned with these bits. */
#define SOURCE_BIT(id) (1U << (id))

/*
 * NAME_rules, in the source's rules.c. Every member is optional. The hooks are pure: they do no I/O
 * and read no clock. They run on the judge's thread.
 */
struct source_rules {
	/*
	 * Raises a finding for each fault in the source's reading: see judge/evaluation.h. While
	 * the reading is pending, late or unreadable, the judge skips this hook and keeps the
	 * source's findings open.
	 */
	void (*judge)(struct evaluation *evaluation);
	/* Whether the spec asks about its values. If so, failing to read them is a warning. */
	bool (*spec_asks)(const struct spec *spec);
	/* `judge` is also skipped while the list of RDMA devices cannot be read. */
	bool needs_devices;
	/* `judge` is never skipped, because its findings come from latches or its own state. */
	bool judges_from_memory;
	/* These run before and after all sources' `judge` hooks, whatever could be read. */
	void (*prepare)(struct evaluation *evaluation);
	void (*finish)(struct evaluation *evaluation);

	/*
	 * Structs that the judge allocates zeroed, stores and frees: see judge/state.h. There is
	 * one for the node, in memory->states[id], and one in the `states[id]` of each port's and
	 * each PCI function's history. All sources' keys share one JSON object, so start a new key
	 * with the source's name. Older releases carry unknown keys along unchanged.
	 */
	const struct state_type *state, *port_state, *function_state;
	/* Completes a state that an earlier release stored. */
	void (*upgrade)(struct judge_memory *memory);
	/* Forgets the previous boot. The judge itself drops latches and each `function_state`. */
	void (*reboot)(struct judge_memory *memory);
	/* Forgets what would raise a finding again after `ripstop clear`. It gets every code. */
	void (*clear)(struct judge_memory *memory, const struct code *code, const char *subject);
};

/* What the sources' rules share. It is prepared before any source: see inventory/inventory.h. */
extern const struct source_rules inventory_rules;

struct node_context;

/* Creates the units that list the devices and functions, for all sources: see reader/unit.h. */
typedef struct unit_set *unit_set_fn(struct node_context *context);
extern unit_set_fn *const inventory_reader;

/* What there is to show. */
struct node_view {
	const struct snapshot *snapshot;
	const struct spec *spec; /* NULL if there is none */
	bool with_rates;	 /* the JSON is for GET /v1/ports, which also gives rates */
};

/* NAME_output, in the source's output.c. Every hook may be NULL. Any thread. */
struct source_output {
	/* Adds members to `check --json`, GET /v1/verdict and GET /v1/ports: see json_writer.h. */
	void (*json)(struct buf *out, const struct node_view *view);
	/* Appends an empty line and a table to the text of `check`. */
	void (*table)(struct buf *out, const struct node_view *view);
	/* Appends clauses to the last line of that text, each after a comma: ", 8 GPUs". */
	void (*summary)(struct buf *line, const struct node_view *view);
	/* Appends to the line of `ripstop topo` about a PCI function. */
	void (*describe_function)(struct buf *out, const struct snapshot *snapshot,
				  const char *address);
	/* Appends an empty line and a table to `ripstop status`, from GET /v1/verdict's JSON. */
	void (*status)(struct buf *out, const json_t *node);
	/* Appends a table to `ripstop top`, which has only the JSON of GET /v1/ports. */
	void (*top)(struct buf *out, const json_t *node);
	/* Adds series to GET /metrics: see render/series.h. */
	void (*metrics)(struct series *series, const struct node_view *view);
	/* A route, /metrics/EXPORTER, that serves the values under the names of that exporter. */
	const char *exporter_path;
	void (*exporter_metrics)(struct series *series, const struct node_view *view);
	/* Writes its keys into the spec that `spec learn` prints: see spec/learn.h. */
	void (*learn)(struct learner *learner);
};

/* A row of the half of the table that runs on a node. */
struct source {
	enum source_id id;
	const char *name;
	const struct source_rules *rules;
	const struct source_output *output;
	const struct source_reader *reader;
};

extern const struct source sources[SOURCE_COUNT];

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `name` */
#define FOR_EACH_SOURCE(name) \
	for (const struct source *name = sources; name < sources + SOURCE_COUNT; name++)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
