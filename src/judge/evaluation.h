/*
 * One call of the judge: what its rules share, and the rules themselves. Private to this folder;
 * the caller's thread.
 *
 * A rule raises what it sees wrong, and doubts what it cannot see. An open finding that is neither
 * raised nor doubted clears.
 */
#ifndef RIPSTOP_JUDGE_EVALUATION_H
#define RIPSTOP_JUDGE_EVALUATION_H

#include "base/array.h"
#include "base/text.h"
#include "judge/memory.h"
#include "model/topology.h"
#include "spec/spec.h"

#define CLEARS_AT_REBOOT "at a reboot, or by ripstop clear"
#define CLEARS_WHEN_QUIET "after 5m within the limit, or by ripstop clear"

/* A port that is judged. */
struct judged_port {
	const struct device *device;
	const struct port *port;
	const struct pci_function *function; /* NULL if it has none */
	const struct spec_group *group;	     /* NULL if it is in none */
	struct port_history *history;	     /* NULL in one look */
	bool named;			     /* by its group, which so needs it up */
	bool dead;     /* its device does not answer, so its values are stale */
	bool replaced; /* it is bad, and a spare of its group stands in for it */
	bool fresh;    /* its counters were read since the last call */
	bool carrier_may_return, gid_may_return, returning; /* see settle.c */
};

/* A function that is lent or is changing its driver, and the device that it would have here. */
struct loan {
	const struct unserved *function;
	struct device device; /* its name, address and role; the name may be a guess, or empty */
};

struct evaluation {
	const struct snapshot *snapshot;
	const struct spec *spec;
	bool spec_unknown;	     /* there is one, which cannot be read */
	struct judge_memory *memory; /* NULL in one look */
	bool maintenance;

	struct judged_port *ports; /* in the snapshot's order */
	size_t port_count;
	struct loan *loans;
	size_t loan_count;
	int *spares; /* for each group, its good ports beyond `count` */
	const struct device *
		*adapters; /* for each PCI function, if `paired`: see evaluation_adapter */
	bool paired;

	struct findings found;
	bool failed; /* an allocation did */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `name` */
#define FOR_EACH_JUDGED_PORT(evaluation, name)               \
	for (struct judged_port *name = (evaluation)->ports; \
	     (name) < (evaluation)->ports + (evaluation)->port_count; (name)++)
/* NOLINTEND(bugprone-macro-parentheses) */

int evaluation_open(struct evaluation *evaluation, const struct judge_input *input,
		    struct judge_memory *memory);
void evaluation_close(struct evaluation *evaluation);

/* Whether the function is, or leads to, a GPU or a port that is judged. */
bool evaluation_relies_on(const struct evaluation *evaluation, const struct pci_function *function);

/* The finding's severity, once the spec has had its say. */
enum severity evaluation_severity(const struct evaluation *evaluation,
				  const struct finding *finding);
/* Of two with the same code and subject, the worse stays, or else the first. */
void evaluation_raise(struct evaluation *evaluation, const struct finding *finding,
		      enum severity max_severity);
void evaluation_raise_on(struct evaluation *evaluation, const struct finding *finding,
			 struct judged_port *judged);
/* Keeps that finding open, if it is; returns whether it is. */
bool evaluation_keep_open(struct evaluation *evaluation, const struct code *code,
			  const char *subject);
/* Raises `unreadable`, as begun in `finding`, or adds `value` to the one that its subject has. */
void evaluation_unreadable(struct evaluation *evaluation, struct finding *finding,
			   const char *value, bool takes_root, enum severity max_severity);

/* The worst that a finding may be, for a port of that group or of none, and for a GPU. */
enum severity group_max_severity(const struct spec_group *group);
enum severity gpu_max_severity(const struct evaluation *evaluation);
/* The same for a finding of that severity; a critical one uses up a spare, if there is one. */
enum severity port_max_severity(struct evaluation *evaluation, struct judged_port *judged,
				enum severity severity);
/* The group whose demands hold for the port's card: none for an uncabled one, merely selected. */
const struct spec_group *port_demands(const struct judged_port *judged);

/* subjects.c: these begin a finding with its usual severity and action, and all about its part. */
struct finding finding_about_port(struct evaluation *evaluation, const struct code *code,
				  const struct judged_port *judged);
/* Its subject is the device's first port. */
struct finding finding_about_device(struct evaluation *evaluation, const struct code *code,
				    const struct device *device);
struct finding finding_about_function(struct evaluation *evaluation, const struct code *code,
				      const struct pci_function *function);
/* For a part that may be gone: what was last known at that address or under that name. */
struct finding finding_about_address(struct evaluation *evaluation, const struct code *code,
				     const char *address);
void finding_recall(struct evaluation *evaluation, struct finding *finding, const char *name,
		    int port);
void finding_add_device(struct evaluation *evaluation, struct finding *finding,
			const struct device *device);
void finding_add_behind(struct evaluation *evaluation, struct finding *finding,
			const struct pci_function *top);
void finding_add_words(char *words, size_t size, const char *more);
/* gpu_adapter, worked out once. */
const struct device *evaluation_adapter(struct evaluation *evaluation,
					const struct pci_function *gpu);
/* Whether two addresses are functions of one card. */
bool same_card(const char *a, const char *b);

/* ports.c: what keeps a port from counting as good in a group, which may be NULL. */
const struct code *port_fault(const struct spec_group *group, const struct judged_port *judged);
bool port_is_unsure(const struct spec_group *group, const struct port *port);
struct finding port_finding(struct evaluation *evaluation, const struct spec_group *group,
			    const struct judged_port *judged, const struct code *code);
struct finding port_fault_finding(struct evaluation *evaluation, const struct spec_group *group,
				  const struct judged_port *judged, const struct code *fault);
void port_unreadable(struct evaluation *evaluation, const struct spec_group *group,
		     const struct judged_port *judged, const char *value);
void judge_port_unknowns(struct evaluation *evaluation, const struct spec_group *group,
			 const struct judged_port *judged);
void judge_port_settings(struct evaluation *evaluation, const struct spec_group *group,
			 const struct judged_port *judged);

/* settle.c: sets each judged port's `carrier_may_return`, `gid_may_return` and `returning`. */
void settle_ports(struct evaluation *evaluation);
/* The count of the physical link's own drops, or NULL if the port has none. */
const struct counter *phy_drops(const struct judged_port *judged);

/* loans.c */
void loans_find(struct evaluation *evaluation);
bool loans_include(const struct evaluation *evaluation, const struct spec_selector *selector);
/* Adds the group's ports that have no device here. */
void loans_count(const struct evaluation *evaluation, const struct spec_group *group, int *good,
		 int *unsure);

/* loan_names.c: whether the selector names an absent device that could be at that address. */
bool name_may_belong_to(const struct evaluation *evaluation, const struct spec_selector *selector,
			const char *address);
void unserved_as_device(const struct evaluation *evaluation, const struct unserved *function,
			struct device *device);
/* adapters.c: whether it is a physical RDMA function that nothing leaves out. */
bool unserved_matters(const struct evaluation *evaluation, const struct unserved *function);
/* Adds to a port_missing the one unusable card that can be the port's, if there is one. */
void adapters_explain(const struct evaluation *evaluation, const struct spec_selector *selector,
		      struct finding *missing);

/* roce.c */
bool roce_needs_gid(const struct spec_group *group, const struct port *port);
void judge_qos(struct evaluation *evaluation, const struct spec_group *group,
	       const struct judged_port *judged, bool running);

/* devices.c: raises a finding that says a device is dead, which only its card's groups can cap. */
void raise_death(struct evaluation *evaluation, struct finding *finding);

/* What was judged at or behind a PCI address earlier in this boot, and is gone. */
struct vanished {
	bool gpu, port;
	const struct spec_group *group; /* the most severe of those ports' groups, or NULL */
};

/* pcie_errors.c: a contained or fatal error removes the very devices that make it matter. */
struct vanished vanished_behind(const struct evaluation *evaluation, const char *address);
/* Raises the finding as badly as the ports and GPUs behind its address allow. */
void raise_pcie_errors(struct evaluation *evaluation, struct finding *finding);

/* history.c: gives each judged port its history, before any rule. */
void history_follow(struct evaluation *evaluation);
/* The port last seen under that device name or address, if it is gone; `port` may be UNKNOWN. */
const struct port_history *history_of_absent(const struct judge_memory *memory, const char *name,
					     int port);
/* A reading's time on the memory's clock. */
int64_t history_time(const struct evaluation *evaluation, int64_t mono);
/* Whether what a counter has gained since its reading at `since` may be maintenance's doing. */
bool history_is_excused(const struct evaluation *evaluation, int64_t since);

/* The families of rules, each in the file of its name. */
void judge_devices(struct evaluation *evaluation);
void judge_groups(struct evaluation *evaluation);
void judge_loans(struct evaluation *evaluation);
void judge_adapters(struct evaluation *evaluation);
void judge_cables(struct evaluation *evaluation);
void judge_pcie_links(struct evaluation *evaluation);
void judge_pcie_settings(struct evaluation *evaluation);
void judge_pcie_errors(struct evaluation *evaluation);
void judge_gpus(struct evaluation *evaluation);
void judge_modules(struct evaluation *evaluation);
void judge_saturation(struct evaluation *evaluation);
/* These need a memory. */
void judge_flaps(struct evaluation *evaluation);
void judge_rates(struct evaluation *evaluation);
void judge_reports(struct evaluation *evaluation);
void judge_unknown_findings(struct evaluation *evaluation); /* in memory_unknown.c */

#endif
