/*
 * A unit is what hangs together: an RDMA device, a PCI function, or the questions about cables.
 * Its `run` fills in a private copy on a worker; its `take` makes that the result, on the node's
 * thread, which alone uses the fields declared here.
 */
#ifndef RIPSTOP_READER_UNIT_H
#define RIPSTOP_READER_UNIT_H

#include "reader/pool.h"

#define DEVICES_FOLDER "sys/class/infiniband"
#define PCI_FOLDER "sys/bus/pci/devices"
#define NETDEVS_FOLDER "sys/class/net"

/* An embedded switch has a port for each function that it could have, and its uplink comes last. */
enum { MOST_PORTS = 2048 };

/* Beside the SWEEP_ parts: see turns.c. */
enum {
	ASK_RATES = SWEEP_ALL + 1, /* and physical states, even if the state has not changed */
	ASK_ALL_PORTS = ASK_RATES << 1,
};

struct node_unit {
	struct task task;
	int (*take)(struct node_unit *unit); /* ESTALE: the list of units is out of date */
	bool is_device;
	unsigned reads;	    /* the SWEEP_ parts that concern it */
	unsigned pending;	    /* those that it has yet to read */
	unsigned postponed; /* those that wait for its turn */
	bool judged;	    /* a device with a port that is judged */
	bool takes_turns;   /* a virtual function that is not, on a crowded node */
	struct node_unit *next_active;

	bool out;     /* with the pool */
	bool running; /* and begun */
	bool has_result;
	bool denied;
	bool seen; /* by the latest survey */

	/* See stalls.c. */
	int64_t waited;		   /* for this run */
	int64_t stuck, locked_out; /* in its latest read */
	unsigned reads_seen;
	char hung_file[128]; /* set once it is past the deadline */
	enum read_stall stall;
};

static inline bool unit_has_hung(const struct node_unit *unit)
{
	return unit->hung_file[0] && unit->stall == READ_HUNG;
}

struct port_set {
	bool has[MOST_PORTS]; /* by the port's index */
};

struct device_unit {
	struct node_unit unit;
	char name[NAME_SIZE];	  /* as the kernel spells it */
	char pci_path[PATH_SIZE]; /* empty without a PCI function */
	bool may_count;		  /* set before each run, like `polled` */
	struct port_set polled;
	struct port_set judged;
	bool marks_management; /* its own VPD says so */
	int is_management;     /* by any function of its card; UNKNOWN until all are read */
	bool reconfigured;     /* its last run read more than states and counters */
	struct device result;
	struct device *published; /* its place in the snapshot, or NULL */
};

struct pci_unit {
	struct node_unit unit;
	char path[PATH_SIZE];
	int depth;	    /* 0 on a root bus */
	int port_type;	    /* UNKNOWN without root */
	bool unserved;	    /* these two are set before each run */
	int64_t reset_time; /* how long it may read as all ones */
	struct pci_function result;
	int index; /* in the snapshot, or UNKNOWN */
};

/* NULL without memory. They are freed through pool_abandon. */
struct device_unit *device_unit_create(struct tree *tree, const char *name, uint64_t generation);
struct pci_unit *pci_unit_create(struct tree *tree, const char *path, enum pci_kind kind);

/* The kernel gives a device that it makes anew a folder with a new inode. 0 if there is none. */
uint64_t device_generation(struct folder *devices, const char *name);

/* Cuts a real path after its last PCI function, and returns that address; NULL if it has none. */
const char *pci_path_cut(char *path);

struct node_unit *cables_unit_create(struct tree *tree);
/* Before a run: the ports to ask about. */
int cables_unit_prepare(struct node_unit *unit, const struct snapshot *snapshot);
/* Fills in the far end and the cable, as last known. */
void cables_unit_apply(const struct node_unit *unit, const struct device *device,
		       struct port *port);

#endif
