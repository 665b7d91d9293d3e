/*
 * The units that read RDMA devices and PCI functions. The inventory finds out which there are, and
 * a source supplies the unit for each through its reader's `devices` or `functions`.
 */
#ifndef RIPSTOP_INVENTORY_READ_UNITS_H
#define RIPSTOP_INVENTORY_READ_UNITS_H

#include "reader/unit.h"

#define DEVICES_FOLDER "sys/class/infiniband"
#define PCI_FOLDER "sys/bus/pci/devices"
#define NETDEVS_FOLDER "sys/class/net"

/* An embedded switch has a port for each function that it could have, and its uplink comes last. */
enum { MOST_PORTS = 2048 };

/* Beside the SWEEP_ parts: see read_turns.c. */
enum {
	ASK_RATES = SWEEP_TRIAL << 1, /* and physical states, even if the state has not changed */
	ASK_ALL_PORTS = ASK_RATES << 1,
};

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

/* Units are NULL without memory, and are freed through pool_abandon. */
struct device_source {
	/*
	 * Runs on the listing's worker. The unit's `take` fails with ESTALE if the device has gone.
	 */
	struct device_unit *(*create)(struct reader *reader, const char *name, uint64_t generation);
	/* One unit asks about the cables of all ports. */
	struct node_unit *(*create_cables)(struct tree *tree);
	/* Before a run, it gets the ports to ask about. */
	int (*prepare_cables)(struct node_unit *unit, const struct snapshot *snapshot);
	/* Fills in a port's far end and cable, as last known. */
	void (*apply_cables)(const struct node_unit *unit, const struct device *device,
			     struct port *port);
};

struct function_source {
	/* Runs on the node's thread, and so must read nothing. */
	struct pci_unit *(*create)(struct tree *tree, const char *path, enum pci_kind kind);
};

/* The kernel gives a device that it creates again a folder with a new inode. 0 if there is none. */
uint64_t device_generation(struct folder *devices, const char *name);

#endif
