/* What the judge remembers. Private to this folder; one thread at a time. */
#ifndef RIPSTOP_JUDGE_MEMORY_H
#define RIPSTOP_JUDGE_MEMORY_H

#include "judge/judge.h"
#include "judge/meter.h"

/* Each sees some of a link's drops, and several see the same one. */
enum witness { BY_POLL, BY_CARRIER, BY_LINK_DOWNED, BY_ETHTOOL, WITNESS_COUNT };

struct flap_history {
	int running; /* at the last known reading */
	struct baseline baselines[WITNESS_COUNT];
	struct window drops[WITNESS_COUNT];
	bool flapping;
	int64_t worst;	    /* the most drops in one window */
	int64_t calm_since; /* the last drop or recovery */

	/* These are not stored. */
	int64_t retrained_at;	      /* the last drop or recovery that was seen to happen */
	int mtu, pfc;		      /* at the last known reading, plus one; 0 before that */
	int64_t setting_changed_at;   /* one of those two did */
	int explained[WITNESS_COUNT]; /* drops that such changes caused, and it has yet to show */
};

/* A port of one card, whatever it is called and wherever it is plugged in. */
struct port_history {
	char device[NAME_SIZE];
	int number;
	char pci[PCI_SIZE];
	char serial[NAME_SIZE];
	char guid[GUID_SIZE];
	char netdev[NETDEV_SIZE];
	char group[NAME_SIZE];
	struct far_end far_end;
	char jobs[512];
	int64_t jobs_at;
	int64_t seen_at;
	bool present; /* in the last snapshot */
	bool claimed; /* by a judged port of this evaluation */

	/* If one of these changes, the counters are not the same ones. */
	uint64_t generation;
	int member_count;

	int64_t counters_at;			/* as in the port; not stored */
	int64_t carrier_deadline, gid_deadline; /* see settle.c; not stored */
	int64_t move_deadline, return_deadline, toggle_deadline;
	bool was_back;
	struct flap_history flap;
	struct meter *meters;
	size_t meter_count;
};

/* A GPU, adapter or bridge, in this boot. */
struct function_history {
	char address[PCI_SIZE];
	char serial[NAME_SIZE];
	char parent[PCI_SIZE]; /* the bridge above it, if any */
	bool is_gpu;
	int64_t read_at; /* as in the function; not stored */
	int64_t fatal;	 /* the count of fatal errors, and how many of them are forgiven */
	int64_t forgiven;
	struct meter meters[AER_FATAL];
};

/* A fault that the kernel has logged in this boot: see kernel_latches.c. */
struct latch {
	const struct code *code;
	enum severity severity;
	char address[PCI_SIZE];
	char serial[NAME_SIZE];
	char meaning[96];
	char line[256];
	int64_t at;
	enum repair repair; /* these three are as in a kernel_line */
	int flags;
	int number;
	bool recovered; /* and if it is critical all the same, it has returned too often */
};

/* What else the kernel has logged of a PCI function in this boot. */
struct logged_device {
	char address[PCI_SIZE];
	char uuid[GPU_UUID_SIZE];
	char serial[NAME_SIZE];
	bool resetting; /* on purpose, since `reset_at` */
	int64_t reset_at;
	int recoveries; /* in a row, of which the last was at `recovered_at` */
	int64_t recovered_at;
	int64_t recovered_pcie_errors;
	uint64_t counted_up_to; /* the record after the last recovery; not stored */
};

struct report {
	char name[JUDGE_MAX_REPORT_NAME + 1];
	enum severity severity;
	char message[sizeof((struct finding *)0)->message];
	int64_t ttl;
	bool timed; /* whether a judgement has set `at` */
	int64_t at;
};

struct open_finding {
	struct finding finding;
	bool released; /* by judge_clear: no doubt keeps it */
};

enum { MAX_PORT_HISTORIES = 4096, MAX_LATCHES = 256 };

struct judge_memory {
	/*
	 * All times here are on this clock, which never steps and runs on across reboots. It read
	 * `clock` at `instant`.
	 */
	bool started;
	int64_t clock;
	struct instant instant;
	char boot_id[40];
	int64_t uptime;

	int64_t maintenance_at; /* when maintenance was last seen, or 0 */
	uint64_t next_record;	/* of the kernel's log */
	/* What the last records began, and the next one may go on with; not stored. */
	char last_gpu[PCI_SIZE];
	bool in_fatal_report;

	bool changed;
	int64_t stored_at;

	struct open_finding *open;
	size_t open_count;
	struct port_history *ports;
	size_t port_count;
	struct function_history *functions;
	size_t function_count;
	struct latch *latches;
	size_t latch_count;
	struct report *reports;
	size_t report_count;
	struct logged_device *logged;
	size_t logged_count;

	json_t *unknown_entries, *unknown_members; /* see memory_unknown.c; NULL in a new memory */
};

/* Sets the clock, and after a reboot forgets what belonged to the last boot. */
void memory_advance(struct judge_memory *memory, const struct snapshot *snapshot,
		    struct instant now);
void memory_note_maintenance(struct judge_memory *memory, bool maintenance);
/* Takes note of a meter's news: a turn is stored at once, a climb now and then. */
void memory_note(struct judge_memory *memory, enum meter_news news);
struct open_finding *memory_find(const struct judge_memory *memory, const struct code *code,
				 const char *subject);
/* The counters of the port have started anew, by a reboot or a driver reload. */
void port_history_restart(struct port_history *history);

/* memory_unknown.c; each fails only for lack of memory. */
/* Makes the stored form readable, by moving its unknown entries into the object `entries`. */
int unknown_take_entries(json_t *stored, json_t *entries);
int unknown_put_entries(json_t *written, const json_t *entries);
/* What `stored` has beyond `known`, which is what reading and writing it gives. */
json_t *unknown_members(json_t *stored, const json_t *known);
int unknown_put_members(json_t *written, json_t *members);
/* Ends the unknown critical findings of that subject, or with NULL those that a reboot ends. */
void unknown_release(json_t *entries, const char *subject);

#endif
