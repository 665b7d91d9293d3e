/*
 * What NVML, NVIDIA's management library, says about each GPU. The reader fills these types, and
 * the rules and outputs use them. Any thread.
 *
 * A known number is never negative. It is UNKNOWN if its call failed or gave an absurd value, and
 * UNSUPPORTED if this GPU, mode or driver does not have it, which is no fault. An unknown or
 * unsupported text is empty.
 */
#ifndef RIPSTOP_SOURCE_GPU_GPU_H
#define RIPSTOP_SOURCE_GPU_GPU_H

#include "model/snapshot.h"

#define UNSUPPORTED (-2)
/* A count above this is absurd. It is the largest integer that JSON's readers keep exactly. */
#define GPU_MAX_COUNT ((INT64_C(1) << 53) - 1)

enum { MAX_GPUS = 64, MAX_NVLINKS = 36, GPU_TEXT_SIZE = 96 };

/* The texts of struct gpu. */
#define GPU_TEXTS(X) X(uuid) X(serial) X(model) X(part) X(vbios) X(inforom)

/* The numbers of struct gpu: the name, and the least and the most that is plausible. */
#define GPU_NUMBERS(X)                                                               \
	X(index, 0, 1023)  /* as nvidia-smi counts */                                \
	X(minor, 0, 254)   /* N in /dev/nvidiaN */                                   \
	X(module, 0, 1023) /* its position on the baseboard */                       \
	X(persistence, 0, 1)                                                         \
	X(mig, 0, 1)                                                                 \
	X(addressing_mode, 0, 15) /* 0 none, 1 HMM, 2 ATS */                         \
	X(recovery_action, 0, 4)  /* enum gpu_recovery */                            \
	X(ecc, 0, 1)                                                                 \
	X(ecc_pending, 0, 1)		   /* the mode after the next reset */       \
	X(ecc_corrected, 0, GPU_MAX_COUNT) /* since the last reset */                \
	X(ecc_uncorrected, 0, GPU_MAX_COUNT)                                         \
	X(ecc_corrected_lifetime, 0, GPU_MAX_COUNT)                                  \
	X(ecc_uncorrected_lifetime, 0, GPU_MAX_COUNT)                                \
	X(sram_threshold_exceeded, 0, 1)                                             \
	X(rows_corrected, 0, 65534) /* rows remapped for corrected errors */         \
	X(rows_uncorrected, 0, 65534)                                                \
	X(remap_pending, 0, 1)                                                       \
	X(remap_failed, 0, 1)                                                        \
	X(pages_corrected, 0, 65534) /* pages retired, before Ampere */              \
	X(pages_uncorrected, 0, 65534)                                               \
	X(pages_pending, 0, 1)                                                       \
	X(clock_reasons, 0, 0xffffff) /* the GPU_CLOCK_ bits */                      \
	X(sm_clock, 0, 50000)	      /* MHz */                                      \
	X(memory_clock, 0, 50000)                                                    \
	X(temperature, 0, 150)	      /* degrees Celsius */                          \
	X(memory_temperature, 1, 150) /* a GPU without the sensor may say 0 */       \
	X(temperature_limit, 40, 150) /* the most for operation, before H100 */      \
	X(memory_temperature_limit, 40, 150)                                         \
	X(temperature_margin, 0, 150) /* to the nearest limit; 0 at it or beyond */  \
	X(power, 0, 10000000)	      /* mW */                                       \
	X(power_limit, 1, 10000000)   /* the one that is enforced */                 \
	X(default_power_limit, 1, 10000000)                                          \
	X(energy, 0, GPU_MAX_COUNT) /* mJ since the driver was loaded */             \
	X(utilization, 0, 100)	    /* percent */                                    \
	X(memory_utilization, 0, 100)                                                \
	X(encoder_utilization, 0, 100)                                               \
	X(decoder_utilization, 0, 100)                                               \
	X(memory_total, 0, GPU_MAX_COUNT) /* bytes */                                \
	X(memory_reserved, 0, GPU_MAX_COUNT)                                         \
	X(memory_used, 0, GPU_MAX_COUNT)                                             \
	X(memory_free, 0, GPU_MAX_COUNT)                                             \
	X(pcie_generation, 1, 15)                                                    \
	X(pcie_max_generation, 1, 15) /* that the GPU and its slot both allow */     \
	X(pcie_width, 1, 32)                                                         \
	X(pcie_max_width, 1, 32)                                                     \
	X(pcie_replays, 0, GPU_MAX_COUNT)                                            \
	X(nvlink_count, 0, MAX_NVLINKS)	 /* in any state */                          \
	X(nvlink_sent, 0, GPU_MAX_COUNT) /* KiB of data, over all links */           \
	X(nvlink_received, 0, GPU_MAX_COUNT)                                         \
	X(fabric_state, 1, 3)	      /* enum gpu_fabric_state */                    \
	X(fabric_status, 0, 999)      /* an NVML return code; only once completed */ \
	X(fabric_health, 0, 0xffffff) /* NVML's mask, in which 2 means false */      \
	X(fabric_summary, 1, 3)	      /* enum gpu_fabric_summary */                  \
	X(fabric_clique, 0, UINT32_MAX)

/* The error counters of one NVLink. The first three are up to NVLink 4, the rest from NVLink 5. */
#define NVLINK_COUNTERS(X)                        \
	X(REPLAY, replay)                         \
	X(RECOVERY, recovery)                     \
	X(CRC, crc)                               \
	X(MALFORMED_PACKETS, malformed_packets)   \
	X(BUFFER_OVERRUNS, buffer_overruns)       \
	X(RCV_ERRORS, rcv_errors)                 \
	X(RCV_REMOTE_ERRORS, rcv_remote_errors)   \
	X(RCV_GENERAL_ERRORS, rcv_general_errors) \
	X(INTEGRITY_ERRORS, integrity_errors)     \
	X(RECOVERY_SUCCEEDED, recovery_succeeded) \
	X(RECOVERY_FAILED, recovery_failed)       \
	X(EFFECTIVE_ERRORS, effective_errors)     \
	X(SYMBOL_ERRORS, symbol_errors)

#define NVLINK_COUNTER_ID(id, name) NVLINK_##id,
enum nvlink_counter { NVLINK_COUNTERS(NVLINK_COUNTER_ID) NVLINK_COUNTER_COUNT };
#undef NVLINK_COUNTER_ID
/* "nvlink_replay" and so on. */
extern const char *const nvlink_counter_names[NVLINK_COUNTER_COUNT];

/* These have NVML's values. */
enum nvlink_state { NVLINK_INACTIVE, NVLINK_ACTIVE, NVLINK_ASLEEP };
enum gpu_recovery {
	GPU_RECOVERY_NONE,
	GPU_RECOVERY_RESET,
	GPU_RECOVERY_REBOOT,
	GPU_RECOVERY_DRAIN_P2P,
	GPU_RECOVERY_DRAIN_AND_RESET,
};
enum gpu_fabric_state { GPU_FABRIC_NOT_STARTED = 1, GPU_FABRIC_IN_PROGRESS, GPU_FABRIC_COMPLETED };
enum gpu_fabric_summary { GPU_FABRIC_HEALTHY = 1, GPU_FABRIC_UNHEALTHY, GPU_FABRIC_LIMITED };
enum {
	GPU_CLOCK_IDLE = 0x1,
	GPU_CLOCK_POWER_CAP = 0x4,
	GPU_CLOCK_HW_SLOWDOWN = 0x8,
	GPU_CLOCK_SW_THERMAL = 0x20,
	GPU_CLOCK_HW_THERMAL = 0x40,
	GPU_CLOCK_POWER_BRAKE = 0x80,
};

struct nvlink {
	int64_t state;	    /* enum nvlink_state */
	int64_t error_rate; /* the effective bit error rate times 1e18, so that 1e-12 is 1000000 */
	int64_t counters[NVLINK_COUNTER_COUNT];
};

static inline bool nvlink_is_up(const struct nvlink *link)
{
	return link->state == NVLINK_ACTIVE || link->state == NVLINK_ASLEEP;
}

enum gpu_state {
	GPU_ANSWERED,  /* every call returned, though some may have failed: see `error` */
	GPU_LOST,      /* NVML says that it has fallen off the bus or cannot be reached */
	GPU_TIMED_OUT, /* a call has not returned, in this reading or still from an earlier one */
	GPU_FAILED,    /* NVML gave no handle for it, or its helper crashed or could not run */
	GPU_STATE_COUNT,
};
/* As the JSON and a helper's answer spell them. */
extern const char *const gpu_state_names[GPU_STATE_COUNT];

/* One that has not answered has the texts and the index that it last had, if any. */
struct gpu {
	char pci[PCI_SIZE]; /* as sysfs writes it; never empty */
	enum gpu_state state;
	/* For the operator: why it has not answered, or else the first call that failed; or "". */
	char error[160];
	bool reset_required; /* a call failed because the GPU needs a reset */
	int timeouts; /* readings in a row in which it timed out while a neighbour answered */

#define GPU_TEXT_MEMBER(name) char name[GPU_TEXT_SIZE];
	GPU_TEXTS(GPU_TEXT_MEMBER)
#undef GPU_TEXT_MEMBER
	char fabric_cluster[GPU_TEXT_SIZE]; /* a UUID, on systems with NVLink between nodes */
#define GPU_NUMBER_MEMBER(name, least, most) int64_t name;
	GPU_NUMBERS(GPU_NUMBER_MEMBER)
#undef GPU_NUMBER_MEMBER
	int64_t nvlink_rate;		    /* KiB/s, sent and received, since the reading before */
	struct nvlink nvlinks[MAX_NVLINKS]; /* the first `nvlink_count` */
};

/*
 * This source's values in the snapshot. It lists only the GPUs that NVML lets this process see: not
 * one that is passed to a guest, has no driver, or is hidden by a cgroup. So a GPU's absence here
 * is no fault, and is no sign that an earlier fault is cured.
 */
struct gpu_reading {
	struct gpu *gpus; /* by address */
	size_t count;
	char driver[GPU_TEXT_SIZE];
	/* On the monotonic clock. Sweeps between two readings repeat the values and this time. */
	int64_t read_at;
	/* Why NVML was not asked: there is no library, or no GPU has NVIDIA's driver; or "". */
	char absent[160];
	size_t unnamed; /* GPUs that NVML counts, but whose address could not be learnt */
};

/* Never NULL: the reading is empty until the GPUs have been read. */
const struct gpu_reading *gpu_reading(const struct snapshot *snapshot);
/* NULL if the reading does not list that address. */
const struct gpu *gpu_find(const struct gpu_reading *reading, const char *pci);
/* Sets every value to unknown. */
void gpu_init(struct gpu *gpu, const char *pci);

#endif
