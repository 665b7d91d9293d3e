/*
 * Follows each GPU from one reading to the next, and notices what cures a fault.
 *
 * - A new UUID or serial number is a new card. All that was known of the address is forgotten.
 * - NVML does not announce a reset, so one is inferred when a value that only a reset clears has
 *   been cleared. A reset ends the findings about the GPU's counters, and the kernel log's latches
 *   whose repair is a reset.
 * - A reboot is a reset of every GPU.
 *
 * A failed remap, retired pages and the SRAM threshold are stored in the card, and outlast a reset.
 */
#include "source/gpu/rules.h"

enum { MAX_HISTORIES = 4 * MAX_GPUS };

#define OWNER struct slowed_time
static const struct state_field slowed_fields[] = {
	{FIELD(STRUCT, window), window_fields}, {FIELD(BOOL, active)}, {FIELD(BOOL, lasting)}, {0}};
#undef OWNER

#define OWNER struct gpu_history
static const struct state_field history_fields[] = {
	{FIELD(TEXT, pci)},
	{FIELD(TEXT, uuid)},
	{FIELD(TEXT, serial)},
	{FIELD(BOOL, rebooted)},
	{FIELD(BOOL, away)},
	{FIELD(INT64, read_at)},
	{FIELD(INT64, reset_at)},
	{FIELD(INT64, ecc_uncorrected)},
	{FIELD(INT64, sram_threshold_exceeded)},
	{FIELD(INT64, remap_failed)},
	{FIELD(INT64, remap_pending)},
	{FIELD(INT64, retired_pages)},
	{FIELD(INT64, pages_pending)},
	{FIELD(INT64, recovery_action)},
	{FIELD(INT64, energy)},
	{FIELD(STRUCT, hardware), slowed_fields},
	{FIELD(STRUCT, thermal), slowed_fields},
	{FIELD(INT, slow_pcie_readings)},
	{FIELD(INT64, slow_pcie_generation)},
	{FIELD(UINT64, nvlinks_up)},
	{COUNTED(LIST, meters, meter_count, meter_fields)},
	{0},
};
#undef OWNER

#define OWNER struct gpu_histories
static const struct state_field histories_fields[] = {
	{FIELD_AS("gpu_histories", LIST, gpus), EACH(gpus, history_fields), offsetof(OWNER, count)},
	{0},
};
#undef OWNER

const struct state_type gpu_state_type = {sizeof(struct gpu_histories), histories_fields};

static struct gpu_history *add_history(struct evaluation *evaluation, const char *pci)
{
	struct gpu_histories *histories = gpu_histories(evaluation->memory);
	struct gpu_history *history = gpu_history_at(evaluation->memory, pci);

	if (history || histories->count >= MAX_HISTORIES)
		return history;
	if ((history = ARRAY_PUSH(histories->gpus, histories->count)))
		TEXT_SET(history->pci, pci);
	evaluation->failed |= !history;
	return history;
}

static bool differ(const char *a, const char *b)
{
	return a[0] && b[0] && !text_equal(a, b);
}

static bool is_new_card(const struct gpu_history *history, const struct gpu *gpu)
{
	return differ(history->uuid, gpu->uuid) || differ(history->serial, gpu->serial);
}

static void forget_card(const struct judged_gpu *judged, int64_t at)
{
	struct judge_memory *memory = judged->evaluation->memory;
	const char *pci = judged->gpu->pci;

	state_free(history_fields, judged->history);
	*judged->history = (struct gpu_history){.reset_at = at};
	TEXT_SET(judged->history->pci, pci);
	for (size_t i = 0; i < memory->open_count; i++)
		if (memory->open[i].finding.sources & SOURCE_BIT(SOURCE_GPU) &&
		    text_equal(memory->open[i].finding.subject, pci))
			memory->open[i].released = true;
}

/*
 * Ends the log's latches that are older than the cure. After a reset, a fault that keeps returning
 * after each recovery stays.
 */
static void end_latches(const struct judged_gpu *judged, int64_t until, bool new_card)
{
	FOR_EACH_LATCH (&judged->evaluation->memory->latches, SOURCE_KMSG, latch)
		if (latch->code->flags & CODE_OF_GPU &&
		    text_equal(latch->subject, judged->gpu->pci) && latch->at <= until &&
		    (new_card || (latch->repair == REPAIR_RESET && !latch->recovered)))
			latch_end(latch);
}

static bool went_back(int64_t before, int64_t now)
{
	return now >= 0 && now < before;
}

/* A driver that is too old to name an action still fails its calls until the GPU is reset. */
static int64_t recovery_action_of(const struct gpu *gpu)
{
	if (gpu->reset_required && gpu->recovery_action != GPU_RECOVERY_REBOOT)
		return GPU_RECOVERY_RESET;
	return gpu->recovery_action == UNSUPPORTED ? GPU_RECOVERY_NONE : gpu->recovery_action;
}

/*
 * Without persistence mode, the energy starts from zero whenever the GPU has been idle. It must
 * also have halved, so that a small step back is not taken for a reset.
 */
static bool energy_restarted(const struct gpu_history *history, const struct gpu *gpu)
{
	return gpu->persistence == 1 && went_back(history->energy / 2, gpu->energy);
}

static bool was_reset(const struct gpu_history *history, const struct gpu *gpu)
{
	bool needed_it = history->recovery_action != GPU_RECOVERY_NONE &&
			 history->recovery_action != GPU_RECOVERY_DRAIN_P2P;

	return (needed_it && recovery_action_of(gpu) == GPU_RECOVERY_NONE) ||
	       went_back(history->ecc_uncorrected, gpu->ecc_uncorrected) ||
	       (went_back(history->remap_pending, gpu->remap_pending) && gpu->remap_failed != 1) ||
	       energy_restarted(history, gpu);
}

static void forget_since_reset(struct gpu_history *history)
{
	history->ecc_uncorrected = history->remap_pending = history->pages_pending = 0;
	history->recovery_action = GPU_RECOVERY_NONE;
	history->energy = history->slow_pcie_readings = 0;
	for (size_t i = 0; i < history->meter_count; i++) {
		meter_release(&history->meters[i]);
		history->meters[i].baseline.known = false;
	}
}

/* A reset does not cure a bad power supply, so a slowdown is forgotten only if it has ended. */
static void forget_ended_slowdown(struct gpu_history *history, const struct gpu *gpu)
{
	if (gpu->clock_reasons >= 0 && !(gpu->clock_reasons & GPU_CLOCK_HARDWARE))
		history->hardware = (struct slowed_time){0};
}

static void notice_cure(const struct judged_gpu *judged, int64_t at)
{
	struct gpu_history *history = judged->history;

	if (is_new_card(history, judged->gpu)) {
		/* After a reboot, every latch is the new card's. */
		if (!history->rebooted)
			end_latches(judged, at, true);
		forget_card(judged, at);
	} else if (history->rebooted) {
		forget_ended_slowdown(history, judged->gpu);
	} else if (was_reset(history, judged->gpu)) {
		end_latches(judged, history->read_at, false);
		forget_since_reset(history);
		forget_ended_slowdown(history, judged->gpu);
		history->reset_at = at;
	} else if (history->away) {
		history->reset_at = at;
	} else {
		return;
	}
	judged->evaluation->memory->changed = true;
}

static void remember(const struct judged_gpu *judged, int64_t *last, int64_t value)
{
	if (value < 0 || value == *last)
		return;
	*last = value;
	judged->evaluation->memory->changed = true;
}

static void remember_values(const struct judged_gpu *judged)
{
	struct gpu_history *history = judged->history;
	const struct gpu *gpu = judged->gpu;

	remember(judged, &history->ecc_uncorrected, gpu->ecc_uncorrected);
	remember(judged, &history->sram_threshold_exceeded, gpu->sram_threshold_exceeded);
	remember(judged, &history->remap_failed, gpu->remap_failed);
	remember(judged, &history->remap_pending, gpu->remap_pending);
	remember(judged, &history->retired_pages, gpu_retired_pages(gpu));
	remember(judged, &history->pages_pending, gpu->pages_pending);
	remember(judged, &history->recovery_action, recovery_action_of(gpu));
}

static void remember_names(const struct judged_gpu *judged)
{
	struct gpu_history *history = judged->history;
	const struct gpu *gpu = judged->gpu;

	judged->evaluation->memory->changed |= gpu->uuid[0] && !history->uuid[0];
	if (gpu->uuid[0])
		TEXT_SET(history->uuid, gpu->uuid);
	if (gpu->serial[0])
		TEXT_SET(history->serial, gpu->serial);
}

static void follow_answer(const struct judged_gpu *judged, int64_t at)
{
	struct gpu_history *history = judged->history;

	notice_cure(judged, at);
	follow_gpu_speed(judged, at);
	follow_gpu_rates(judged, at);
	follow_gpu_links(judged, at);
	if (judged->gpu->energy >= 0)
		history->energy = judged->gpu->energy;
	history->read_at = at;
	history->rebooted = history->away = false;
}

static void note_absences(struct gpu_histories *histories, const struct gpu_reading *reading)
{
	for (size_t i = 0; i < histories->count; i++) {
		const struct gpu *gpu = gpu_find(reading, histories->gpus[i].pci);

		histories->gpus[i].away |= !gpu || gpu->state != GPU_ANSWERED;
	}
}

/* It runs before any source is judged, so that a cured latch is not raised once more. */
void gpu_follow(struct evaluation *evaluation)
{
	const struct gpu_reading *reading = gpu_reading(evaluation->snapshot);
	struct gpu_histories *histories = gpu_histories(evaluation->memory);
	enum reading_state state = evaluation->snapshot->readings[SOURCE_GPU].state;
	bool is_new = reading->read_at != histories->followed;

	/* A driver upgrade makes NVML unreadable, and a reset in maintenance is not seen at all. */
	if (state != READING_PENDING)
		note_absences(histories, gpu_current_reading(evaluation->snapshot));
	if (state != READING_CURRENT)
		return;
	histories->followed = reading->read_at;
	for (size_t i = 0; i < reading->count; i++) {
		const struct gpu *gpu = &reading->gpus[i];
		struct judged_gpu judged = {evaluation, gpu, add_history(evaluation, gpu->pci)};

		if (!judged.history)
			continue;
		if (gpu->state == GPU_ANSWERED && (is_new || judged.history->rebooted))
			follow_answer(&judged, evaluation_time(evaluation, reading->read_at));
		if (gpu->state == GPU_ANSWERED || !judged.history->uuid[0])
			remember_names(&judged);
		remember_values(&judged);
	}
}

void gpu_reboot(struct judge_memory *memory)
{
	const struct gpu_histories *histories = gpu_histories(memory);

	for (size_t i = 0; i < histories->count; i++) {
		forget_since_reset(&histories->gpus[i]);
		histories->gpus[i].rebooted = true;
	}
}

/* What the GPU still reports is raised again at once. */
void gpu_clear(struct judge_memory *memory, const struct code *code, const char *subject)
{
	struct gpu_history *history = gpu_history_at(memory, subject);

	if (!history)
		return;
	gpu_release_meters(history, code);
	if (code == &code_gpu_ecc)
		history->ecc_uncorrected = history->sram_threshold_exceeded = 0;
	else if (code == &code_gpu_remap)
		history->remap_failed = history->remap_pending = history->retired_pages =
			history->pages_pending = 0;
	else if (code == &code_gpu_needs_reset)
		history->recovery_action = GPU_RECOVERY_NONE;
	else if (code == &code_gpu_throttled)
		history->hardware = history->thermal = (struct slowed_time){0};
	else if (code == &code_pcie_speed)
		history->slow_pcie_readings = 0;
}
