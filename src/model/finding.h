/* Findings, and the verdict that follows from them. Any thread. */
#ifndef RIPSTOP_MODEL_FINDING_H
#define RIPSTOP_MODEL_FINDING_H

#include "base/json.h"
#include "model/code.h"
#include "model/snapshot.h"

/* The values are the exit statuses, which is not the order of badness: see verdict_worse. */
enum verdict { VERDICT_FIT, VERDICT_DEGRADED, VERDICT_UNFIT, VERDICT_UNKNOWN };
extern const char *const verdict_names[];

enum { GPU_UUID_SIZE = sizeof "GPU-01234567-0123-0123-0123-0123456789ab" };

/* A text for `clears`. */
#define CLEARS_AT_REBOOT "at a reboot, or by ripstop clear"

/* A plain value. Code and subject identify it: no two open findings share both. */
struct finding {
	const struct code *code;
	enum severity severity;
	char subject[SUBJECT_SIZE];

	char expected[128];
	char observed[256];
	char message[768]; /* follows the subject: "runs at 200 Gb/s; group compute needs 400" */
	char action[256];  /* a sentence */
	char clears[96];   /* for one that does not clear by itself: "at a reboot, or by..." */
	int64_t since;	   /* wall clock; 0 without an agent */
	enum repair repair;
	/*
	 * The hardware has failed, by evidence that no spec, switch or job can produce. The breaker
	 * relies on this.
	 */
	bool broken;
	int xid;	  /* from the kernel's log, or 0 */
	unsigned sources; /* a bit for each source that holds it open; only the judge sets this */

	/* Which part, as far as it is known. */
	char device[NAME_SIZE];
	char netdev[NETDEV_SIZE];
	char pci[PCI_SIZE];
	char serial[NAME_SIZE];
	char uuid[GPU_UUID_SIZE];
	char group[NAME_SIZE];
	struct far_end far_end;
	char affects[512]; /* adapters' names and GPUs' addresses, between spaces */
	char jobs[512];	   /* as in a device */
};

struct findings {
	struct finding *items;
	size_t count;
};

/* What a judge concludes. */
struct judgement {
	enum verdict verdict;
	char reason[512]; /* why the verdict is unknown, or a note such as "no RDMA device" */
	struct findings findings; /* worst first */
	bool has_spec;
	bool in_boot_grace;
	bool incomplete; /* a source is pending, so a fault may still be missing */
	/*
	 * The changes since the previous judgement. A finding whose severity changed is raised
	 * again.
	 */
	struct findings raised, cleared;
	json_t *events; /* a list of what else happened, for the journal; or NULL */
};

/* The index in a NULL-terminated list of names, or -1. */
int name_index(const char *const *names, const char *name);
enum verdict verdict_worse(enum verdict a, enum verdict b);

/* A finding with its code's usual severity, repair and action. */
struct finding finding_about(const struct code *code, const char *subject);

/* Adds a copy; NULL without memory. */
struct finding *findings_add(struct findings *findings, const struct finding *finding);
struct finding *findings_find(const struct findings *findings, const struct code *code,
			      const char *subject);
/* Worst first, then by subject and the code's rank. */
void findings_sort(struct findings *findings);
enum verdict findings_verdict(const struct findings *findings);
void findings_free(struct findings *findings);
void judgement_free(struct judgement *judgement);

/* Adds a word to `affects` or `jobs`, unless it is there already or does not fit. */
#define WORDS_ADD(array, word) words_add((array), sizeof(array), (word))
void words_add(char *words, size_t size, const char *word);
json_t *words_to_json(const char *words);

/* NULL without memory. */
json_t *finding_to_json(const struct finding *finding);
/* Cleans the finding's texts. Fails for a code or severity that this release does not know. */
int finding_from_json(struct finding *finding, const json_t *json);
/* JSON's null if nothing is known of it. */
json_t *far_end_to_json(const struct far_end *far_end);
void far_end_from_json(struct far_end *far_end, const json_t *json);

#endif
