/* What a probe tests, what it measures, and what it concludes about each port. Any thread. */
#ifndef RIPSTOP_MODEL_PROBE_H
#define RIPSTOP_MODEL_PROBE_H

#include "base/units.h"
#include "model/snapshot.h"

/* The argv[0] of a probe's helper process, and its name in /proc. */
#define PROBE_HELPER_PROGRAM "ripstop-probe"

enum { PROBE_REASON_SIZE = 192 };
/* The two parts of an InfiniBand P_Key. */
enum { PKEY_FULL_MEMBER = 0x8000, PKEY_PARTITION = 0x7fff };

struct probe_port {
	char node[NAME_SIZE];
	char name[SUBJECT_SIZE];
	char fabric[NAME_SIZE];	 /* ports of different fabrics are never paired */
	char rail[SUBJECT_SIZE]; /* the same for the ports that do one job on different nodes */
	struct far_end far_end;
	double rate_gbps;
	double max_loss;		 /* the share of pings that may be lost, from 0 to 1 */
	double min_gbps;		 /* 0 compares it with the ports of its fabric and rate */
	char skipped[PROBE_REASON_SIZE]; /* why it takes no part, or "" */
};

enum path_end {
	PATH_NOT_TESTED, /* our own trouble, such as a partner that died, and no fault of a port */
	PATH_MEASURED,
	PATH_BROKEN, /* there is no route, a write did not complete, or its data was wrong */
};

/* Traffic in one direction. A figure that was not measured is UNKNOWN. */
struct probe_path {
	size_t from, to; /* indexes of ports */
	size_t round;	 /* from 0; set when it is recorded */
	enum path_end end;
	bool unanswered; /* not even a small ping came back; only a node's own probe says so */
	double loss;	 /* from 0 to 1 */
	double latency_us;
	double gbps;
	char reason[PROBE_REASON_SIZE]; /* unless it was measured */
};

enum probe_result {
	PROBE_NOT_TESTED,
	PROBE_PASSED,
	PROBE_FAILED,	      /* with several partners that pass with others */
	PROBE_SLOW,	      /* every time, with several partners that are fast with others */
	PROBE_FAILED_UNCLEAR, /* a pair failed, and the evidence cannot tell its ends apart */
	PROBE_SLOW_UNCLEAR,   /* the same for a pair that is below `min_gbps` */
	PROBE_NO_PATH, /* nothing arrived in any pair, as when there is no path between rails */
};

struct probe_outcome {
	enum probe_result result;
	size_t tries, passes;
	size_t witnesses;     /* partners with which it did badly, and which do well with others */
	size_t partner;	      /* if it did badly: one port with which it did */
	double loss;	      /* of the failures that `result` rests on, the worst; or UNKNOWN */
	double gbps;	      /* its best; or UNKNOWN */
	double expected_gbps; /* `min_gbps`, or else what its like reach; or UNKNOWN */
	bool shares_switch;   /* most ports of its switch, or else of its rail, did as badly */
	/* Why it was not tested, or why a path of its was broken; or "". */
	char reason[PROBE_REASON_SIZE];
};

/* Makes the path one that was not tested. */
void probe_path_discard(struct probe_path *path, const char *reason);
/* The lesser of two figures, of which either may be UNKNOWN. */
double probe_least_known(double a, double b);
/* "392 Gb/s", or "" for UNKNOWN. */
struct unit_text probe_format_gbps(double gbps);

#endif
