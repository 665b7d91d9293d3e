/*
 * A model of an 8-GPU node and of the agent's loop around the real judge, on a clock that the
 * caller moves. The unit tests and the fault campaign change the model and see what is found. It
 * aborts when it runs out of memory. One thread for each rig.
 *
 * Rail R, from 1 to 8, is a root port R0:01.0 and a switch R1:00.0, with the GPU R3:00.0 below
 * R2:01.0 and the adapter R4:00.0 (mlx5_0 to mlx5_7) below R2:02.0. Rail 1 also has a dual-port
 * storage card below 12:03.0: 15:00.0 (mlx5_8) and its uncabled twin 15:00.1 (mlx5_9). The virtual
 * function mlx5_10 is gone at first.
 */
#ifndef RIPSTOP_TESTS_RIG_H
#define RIPSTOP_TESTS_RIG_H

#include "base/array.h"
#include "base/text.h"
#include "judge/judge.h"
#include "source/kmod/kmod.h"
#include "spec/spec.h"

#define RIG_SPEC                                                                 \
	"groups:\n"                                                              \
	"  compute:\n"                                                           \
	"    ports: ['mlx5_[0-7]']\n"                                            \
	"    link_layer: ethernet\n"                                             \
	"    rate: 400\n"                                                        \
	"    mtu: 9000\n"                                                        \
	"    firmware: '>=28.41.1000'\n"                                         \
	"    pcie: {speed: 32, width: 16, max_read_request: 4096, ats: false}\n" \
	"    roce: {pfc: [3], ecn: [3]}\n"                                       \
	"  storage: {ports: [mlx5_8], rate: 100, severity: warning}\n"           \
	"gpus: {count: 8, pcie: {width: 16}}\n"                                  \
	"acs: false\n"                                                           \
	"modules: {nvidia_peermem: loaded, mlx5_core: '>=24.10'}\n"

enum { RIG_RAILS = 8, RIG_STORAGE = 8, RIG_TWIN, RIG_VIRTUAL, RIG_DEVICES };
enum { RIG_FUNCTIONS = RIG_RAILS * 6 + 3, RIG_COUNTERS = 16, RIG_RECORDS = 64 };

struct rig_parts {
	struct device devices[RIG_DEVICES];
	struct port ports[RIG_DEVICES];
	struct counter counters[RIG_DEVICES][RIG_COUNTERS];
	struct pci_function pci[RIG_FUNCTIONS];
};

struct rig {
	/* The node as it is. */
	struct rig_parts node;
	struct module modules[2];
	struct kmod_reading kmod;
	void *readings[SOURCE_COUNT]; /* a test's own, for a source that the rig does not play */
	bool device_gone[RIG_DEVICES], function_gone[RIG_FUNCTIONS];
	struct kernel_record records[RIG_RECORDS]; /* the newest of this boot */
	size_t record_count;
	uint64_t next_sequence, boots, generations;
	struct instant now;

	/* The agent. With intervals of 0, a sweep reads everything. */
	int64_t counters_every, pcie_every;
	struct rig_parts read;
	struct pci_function listed[RIG_FUNCTIONS];
	struct snapshot snapshot;
	size_t records_read;
	struct spec *spec;
	const char *spec_error;
	bool maintenance;
	struct judge_memory *memory, *stored;
	struct judgement judgement;
	unsigned stores, raised, cleared; /* since the rig was made */
	char text[4096];
};

/* NULL is no spec. */
struct rig *rig_create(const char *spec);
void rig_destroy(struct rig *rig);
void rig_set_spec(struct rig *rig, const char *spec);

struct pci_function *rig_pci(struct rig *rig, const char *address);
struct counter *rig_counter(struct rig *rig, int device, const char *name);
/* These act as the hardware would: a drop is counted, and a narrow counter sticks. */
void rig_count(struct rig *rig, int device, const char *name, uint64_t more);
void rig_link(struct rig *rig, int device, bool up);
/* The driver turns the carrier off to change a setting, until rig_link brings it back. */
void rig_carrier_off(struct rig *rig, int device);
void rig_reload(struct rig *rig, int device);
void rig_log(struct rig *rig, const char *format, ...) PRINTF_LIKE(2, 3);
void rig_remove(struct rig *rig, const char *address);

/* Judges once without a memory, as `ripstop check` does. */
void rig_oneshot(struct rig *rig);
/* Moves the clock, reads what is due, judges, and stores the memory if it asks for that. */
void rig_sweep(struct rig *rig, int64_t after);
/* Sweeps every ten seconds for that long. */
void rig_wait(struct rig *rig, int64_t duration);
/* Kills the agent, and starts it from the JSON of what it last stored. */
void rig_restart(struct rig *rig);
void rig_reboot(struct rig *rig, int64_t downtime);

/* The last judgement's findings: "critical rate_low mlx5_4:1; warning mtu_mismatch mlx5_5:1". */
const char *rig_findings(struct rig *rig);

#endif
