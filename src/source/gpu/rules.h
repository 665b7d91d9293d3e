/* The rules about GPUs. Private to this folder; the judge's thread. */
#ifndef RIPSTOP_SOURCE_GPU_RULES_H
#define RIPSTOP_SOURCE_GPU_RULES_H

#include "judge/evaluation.h"
#include "source/gpu/codes.h"
#include "source/gpu/spec.h"
#include "source/gpu/summary.h"

/* The time that a GPU has spent under one kind of slowdown. */
struct slowed_time {
	struct window window; /* in milliseconds */
	bool active;	      /* at the last reading */
	bool lasting;	      /* it has been active for most of the window */
};

/* What is remembered of the GPU at one address. */
struct gpu_history {
	char pci[PCI_SIZE];
	char uuid[GPU_TEXT_SIZE], serial[GPU_TEXT_SIZE];
	bool rebooted;	  /* the node has, and the GPU has not answered since */
	bool away;	  /* it did not answer in the last reading */
	int64_t read_at;  /* its last answer, on the memory's clock */
	int64_t reset_at; /* while its links may be training: when it was reset or came back */

	/* The last values that were known, so that a call that fails clears no fault. */
	int64_t ecc_uncorrected, sram_threshold_exceeded;
	int64_t remap_failed, remap_pending, retired_pages, pages_pending;
	int64_t recovery_action;
	int64_t energy;

	struct slowed_time hardware, thermal;
	int slow_pcie_readings; /* in a row, among those in which it was busy */
	int64_t slow_pcie_generation;
	uint64_t nvlinks_up; /* a bit for each, when the meters were last read */
	struct meter *meters;
	size_t meter_count;
};

struct gpu_histories {
	struct gpu_history *gpus;
	size_t count;
	int64_t followed; /* the `read_at` of the last reading that was followed; not stored */
};

struct judged_gpu {
	struct evaluation *evaluation;
	const struct gpu *gpu;
	struct gpu_history *history;
};

/* rules_shared.c */
struct finding gpu_finding(const struct judged_gpu *judged, const struct code *code);
void gpu_keep_open(const struct judged_gpu *judged, const struct code *code);
/* Reports that the spec asks about a value that NVML does not give, and keeps `code` open. */
void gpu_unreadable(const struct judged_gpu *judged, const struct code *code, const char *value);
/* NULL if there is none. */
struct gpu_history *gpu_history_at(const struct judge_memory *memory, const char *pci);

/* rules_history.c */
extern const struct state_type gpu_state_type;
static inline struct gpu_histories *gpu_histories(const struct judge_memory *memory)
{
	return memory->states[SOURCE_GPU];
}
/* The `prepare`, `reboot` and `clear` hooks. */
void gpu_follow(struct evaluation *evaluation);
void gpu_reboot(struct judge_memory *memory);
void gpu_clear(struct judge_memory *memory, const struct code *code, const char *subject);

/* Each `follow` function adds a new reading, made at `at` on the memory's clock, to the history. */

/* rules_memory.c */
void judge_gpu_memory(const struct judged_gpu *judged);
void judge_gpu_recovery(const struct judged_gpu *judged);

/* rules_speed.c */
void follow_gpu_speed(const struct judged_gpu *judged, int64_t at);
void judge_gpu_speed(const struct judged_gpu *judged);

/* rules_nvlink.c */
/* Whether a boot or a reset explains links that are not up yet. */
bool gpu_links_are_training(const struct judged_gpu *judged);
void follow_gpu_links(const struct judged_gpu *judged, int64_t at);
void judge_gpu_links(const struct judged_gpu *judged);

/* rules_rates.c */
void follow_gpu_rates(const struct judged_gpu *judged, int64_t at);
void judge_gpu_rates(const struct judged_gpu *judged);
/* Resets the meters that raise that code. */
void gpu_release_meters(struct gpu_history *history, const struct code *code);

/* rules_settings.c */
void judge_gpu_settings(const struct judged_gpu *judged);

#endif
