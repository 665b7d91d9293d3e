/*
 * What was read from a node. A value that could not be read is UNKNOWN in a number or a yes-or-no
 * int, and empty in a string. Strings hold printable UTF-8. Any thread may read a snapshot while no
 * other changes it.
 */
#ifndef RIPSTOP_MODEL_SNAPSHOT_H
#define RIPSTOP_MODEL_SNAPSHOT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/clock.h"
#include "base/strlist.h"
#include "model/counter.h"

#define UNKNOWN (-1)

enum { NAME_SIZE = 64, SUBJECT_SIZE = 96, PCI_SIZE = 20, NETDEV_SIZE = 16, GUID_SIZE = 20 };

enum link_layer { LINK_UNKNOWN, LINK_INFINIBAND, LINK_ETHERNET };

/* The switch port at the other end of a cable. It is kept while the link is down. */
struct far_end {
	char name[NAME_SIZE]; /* the switch */
	char id[NAME_SIZE];   /* its GUID or chassis id */
	char port[NAME_SIZE];
};

struct cable_reading {
	bool known;
	double value;
	bool has_limits; /* the module's own warning thresholds */
	double low, high;
};

enum { CABLE_MAX_LANES = 8 };

struct cable {
	bool present;
	char vendor[20], part[20], serial[20];
	struct cable_reading celsius;
	struct cable_reading rx_milliwatts[CABLE_MAX_LANES], tx_milliwatts[CABLE_MAX_LANES];
};

enum { BOND_MAX_MEMBERS = 8, PRIORITIES = 8 };

struct bond_member {
	char netdev[NETDEV_SIZE];
	char pci[PCI_SIZE];
	int up;
};

struct port {
	char name[SUBJECT_SIZE]; /* mlx5_4:1 */
	int number;
	char state[24];	     /* ACTIVE, INIT, DOWN..., without the kernel's number */
	char phys_state[32]; /* LinkUp, Polling, Disabled, <unknown>... */
	int state_id;	     /* the kernel's numbers for those two */
	int phys_state_id;
	enum link_layer link_layer;
	double rate_gbps;	/* on Ethernet the netdev's speed, where `rate` cannot show it */
	double sysfs_rate_gbps; /* the `rate` file */
	bool is_representor;	/* it stands for a function of this host, and has no cable */
	char guid[GUID_SIZE];	/* 0x0002c90300001231 */
	int lid;

	bool lent; /* its netdev is in another network namespace, and so is unknown here */
	char netdev[NETDEV_SIZE];
	int mtu;	       /* the netdev's */
	int64_t carrier_downs; /* how often the netdev lost its carrier; read with the state */
	bool netdev_stays_up;  /* the port is down, but its netdev's operstate is still up */
	bool netdev_is_closed; /* the port is not active, and its netdev was set down or has left */
	struct bond_member members[BOND_MAX_MEMBERS]; /* if the netdev is a bond */
	size_t member_count;
	bool bond_is_shared; /* each member has an RDMA device of its own, and this is one */
	bool is_bond_backup; /* and the bond uses another, so that this one has no GIDs */

	int roce_v2_gid; /* whether it has a RoCE v2 GID for an address that is not link-local */
	int pfc;	 /* a bit for each priority that has flow control */
	int ecn;	 /* a bit for each priority that has ECN, as both sender and receiver */
	struct far_end far_end;
	struct cable cable;

	struct counter *counters; /* by source, then name; only counters_ext repeats a name */
	size_t counter_count;
	int64_t counters_at; /* when they were read, on the monotonic clock; 0 if never */
};

enum resource { RES_QP, RES_CQ, RES_MR, RES_PD, RES_CM_ID, RES_CTX, RESOURCE_COUNT };
extern const char *const resource_names[RESOURCE_COUNT];

enum device_role {
	ROLE_PHYSICAL,
	ROLE_VIRTUAL,	 /* an SR-IOV virtual function */
	ROLE_MANAGEMENT, /* on a card that manages NVLink: not judged, and no counter is read */
	ROLE_PLANES,	 /* an smi device, whose ports are the planes of another device's port */
};

/* Why a read has not ended by its deadline. The first two are faults. */
enum read_stall {
	READ_HUNG,
	READ_DEADLOCKED, /* it has waited for rtnl_lock for LONGEST_LOCK */
	READ_LOCKED_OUT, /* it waits for the kernel's rtnl_lock, which something else holds */
	READ_SLOW,	 /* each read is answered, but together they take too long */
};

#define LONGEST_LOCK (5 * MINUTE)
/* How long a driver may take to unload and load again, or a card to change its driver. */
#define RELOAD_TIME MINUTE

struct device {
	char name[NAME_SIZE];
	char pci[PCI_SIZE];
	enum device_role role;
	char physfn[PCI_SIZE]; /* a virtual function's physical one */
	bool ignored;	       /* by the spec, which keeps its counters unread */
	/* Changes when the kernel makes the device anew, as in a driver reload. */
	uint64_t generation;
	char hung_file[128];   /* what a read has hung on; the other values are from before that */
	enum read_stall stall; /* if `hung_file` is set */

	char driver[32];
	char firmware[NAME_SIZE];
	char board[NAME_SIZE];
	char model[NAME_SIZE]; /* hca_type */
	char guid[GUID_SIZE];
	char serial[NAME_SIZE]; /* shared by the functions of one card */
	char part[NAME_SIZE];

	int64_t resources[RESOURCE_COUNT];
	char jobs[512]; /* who holds queue pairs, between spaces: "slurm:1234 pod:UID" */

	struct port *ports; /* by number */
	size_t port_count;
};

enum pci_kind { PCI_BRIDGE, PCI_GPU, PCI_ADAPTER };
enum aer { AER_CORRECTABLE, AER_NONFATAL, AER_FATAL, AER_COUNT };
extern const char *const aer_names[AER_COUNT];

/* A GPU, an RDMA adapter, or a bridge on the way from one of those to its root port. */
struct pci_function {
	char address[PCI_SIZE];
	enum pci_kind kind;
	int parent;	/* its index in the snapshot; UNKNOWN at the top */
	char bus[16];	/* the root bus: pci0000:48 */
	bool link_end;	/* the downstream end of a link, whose upstream end is `parent`, if any */
	int vendor, id; /* as in lspci -n */
	int numa_node;
	bool fallen;	     /* its configuration space reads as all ones */
	char hung_file[128]; /* as in a device */
	enum read_stall stall;
	char driver[32];
	bool set_aside; /* an unserved adapter that is kept for another driver, or manages NVLink */

	double speed, max_speed; /* GT/s */
	int width, max_width;
	uint64_t idle_widths; /* bit N is set if an AMD GPU narrows its link to N lanes when idle */
	int64_t aer[AER_COUNT];
	int64_t read_at; /* on the monotonic clock */

	/* These need root. Without the capability, `ats` and `acs_redirect` are 0. */
	int max_read_request;
	int ats;
	int acs_redirect;
};

enum unserved_state {
	UNSERVED_IN_GUEST,  /* it is bound to VFIO */
	UNSERVED_IN_POD,    /* its RDMA device is in another network namespace */
	UNSERVED_CHANGING,  /* it had a device, or was lent, less than RELOAD_TIME ago */
	UNSERVED_LOADING,   /* it has no netdev either, and its module is loading or unloading */
	UNSERVED_NO_MODULE, /* the same, and its module is not loaded */
	UNSERVED_FAILED,    /* the same, and nothing explains that */
};

/* A network function that is on the bus, and has no RDMA device among the snapshot's. */
struct unserved {
	char pci[PCI_SIZE];
	enum unserved_state state;
	int64_t since;	      /* when it began changing, on the monotonic clock */
	char name[NAME_SIZE]; /* of its RDMA device, now or lately */
	char driver[32];      /* that is bound to it */
	char module[32];      /* that should drive it */
	int vendor, id;
	enum link_layer link_layer; /* by its PCI class */
	bool is_virtual;
	bool does_rdma; /* it is not just an ordinary network card */
};

/* One line of the kernel's own log. */
struct kernel_record {
	uint64_t sequence;
	char text[512];
	bool dated;	/* otherwise it has just been logged */
	int64_t uptime; /* when it was logged */
};

struct kernel_log {
	struct kernel_record *records;
	size_t count;
};

/* The most records that one read of the log returns, give or take a thousand. */
enum { MOST_LOG_RECORDS = 32768 };

enum reading_state {
	READING_CURRENT,
	READING_PENDING,    /* the source has yet to be read under the spec that is in force */
	READING_LATE,	    /* a read has not ended by its deadline */
	READING_UNREADABLE, /* the last read failed */
	READING_PAUSED,	    /* it leaves its devices alone during maintenance */
};

/* What one source has read. */
struct source_reading {
	enum reading_state state;
	char why[256]; /* for the operator, if the reading is late or unreadable */
	void *values;  /* the source's own struct, from the last read that succeeded; or NULL */
};

enum { MOST_SOURCES = 16 };

struct snapshot {
	char hostname[256];
	char product[128];
	char uuid[40];
	char boot_id[40];
	char kernel[NAME_SIZE];
	char stack[NAME_SIZE + 8]; /* "OFED 24.10-1.1.4", or "inbox" and the kernel's release */
	int64_t uptime;

	/* Why the list of devices could not be read, if so: the verdict is then unknown. */
	char unreadable[256];
	bool pci_listed; /* if false, a GPU that `pci` lacks may still be on the bus */
	bool needs_root; /* capabilities or serial numbers were denied */

	struct device *devices; /* in natural order */
	size_t device_count;
	struct pci_function *pci; /* by address */
	size_t pci_count;
	struct unserved *unserved; /* by address */
	size_t unserved_count;

	struct kernel_log log; /* the records that node_take_log has yet to hand over */
	char log_problem[256]; /* why an agent cannot read the log, if so */

	/* By enum source_id. The reader owns the values. */
	struct source_reading readings[MOST_SOURCES];
};

/* These set every value to unknown. */
void snapshot_init(struct snapshot *snapshot);
void device_init(struct device *device, const char *name);
void port_init(struct port *port, const char *device, int number);
void pci_function_init(struct pci_function *function, const char *address, enum pci_kind kind);

/* A deep copy; -1 without memory, and then `to` holds nothing to free. */
int device_copy(struct device *to, const struct device *from);
void snapshot_free(struct snapshot *snapshot);
void device_free(struct device *device);
/* Moves the records to the end of `to`. False if there are none, or without memory. */
bool kernel_log_move(struct kernel_log *to, struct kernel_log *from);

/* NULL if there is none. */
const struct device *snapshot_device(const struct snapshot *snapshot, const char *name);
const struct pci_function *snapshot_pci(const struct snapshot *snapshot, const char *address);
const struct unserved *snapshot_unserved(const struct snapshot *snapshot, const char *address);
const struct counter *port_counter(const struct port *port, const char *name);

/*
 * On an old driver stack, counters_ext/ can repeat a name from counters/, which takes precedence.
 */
bool port_counter_is_shadowed(const struct port *port, const struct counter *counter);

/*
 * Whether the device is judged even if no spec names it. A virtual function is judged only on a
 * node that has no physical one.
 */
bool device_counts(const struct snapshot *snapshot, const struct device *device);
bool driver_is_vfio(const char *driver);
bool unserved_is_lent(const struct unserved *function);
bool stall_is_fault(enum read_stall stall);
/* Yes, no or UNKNOWN. Without a physical state, the logical state decides. */
int port_is_up(const struct port *port);
int port_is_active(const struct port *port);
/*
 * On Ethernet the link and the GIDs follow the netdev, so the pod that has the netdev controls
 * them.
 */
bool port_link_is_lent(const struct port *port);
/* The netdevs with real hardware behind them: a bond's members, or the netdev; NULL at the end. */
const char *port_wire(const struct port *port, size_t index);
/* "InfiniBand", "Ethernet" or "". */
const char *link_layer_name(enum link_layer layer);

enum direction { RECEIVE, TRANSMIT };
/* The known counter of the port's traffic, and how many bytes it counts as one; or NULL. */
const struct counter *port_traffic(const struct port *port, enum direction direction,
				   unsigned *bytes);

#endif
