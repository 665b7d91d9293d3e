/*
 * Judges the host. Sizes, the kernel and the clock are compared with the spec. Errors and lockups
 * are events, and so become latches:
 *
 * - a critical latch, and one marked HOST_LASTS, ends at a reboot or by `ripstop clear`;
 * - any other ends after HOST_QUIET without a repeat;
 * - in `ripstop check` a latch is at most a warning, since nothing could clear it there.
 *
 * The log is judged even while the host cannot be read, because a lockup can be what blocks it.
 */
#include "source/host/rules.h"

#include <sys/param.h>

static bool lasts(const struct latch *latch)
{
	return latch->severity == SEVERITY_CRITICAL || latch->flags & HOST_LASTS;
}

static void raise_latch(struct evaluation *evaluation, const struct latch *latch)
{
	struct finding finding = finding_about(latch->code, latch->subject);

	finding.severity = latch->severity;
	TEXT_SET(finding.expected, "no such error");
	TEXT_SET(finding.observed, latch->line);
	TEXT_FORMAT(finding.message, "%s: %s", latch->meaning, latch->line);
	if (latch->code == &code_disk_errors)
		host_describe_disk(evaluation, &finding);
	if (latch->code == &code_kernel_lockup && !lasts(latch))
		TEXT_SET(finding.action,
			 "Read the stack in the kernel log; if it returns, reboot.");
	if (latch->code == &code_memory_errors && text_equal(latch->subject, WHOLE_HOST))
		TEXT_SET(finding.action, "Find the DIMM in the BMC's log, and replace it.");
	if (!evaluation->oneshot) {
		finding.broken = latch->flags & HOST_BROKEN && latch->severity == SEVERITY_CRITICAL;
		TEXT_SET(finding.clears, lasts(latch) ? CLEARS_AT_REBOOT
						      : "after 1h without it, " CLEARS_AT_REBOOT);
	}
	evaluation_raise(evaluation, &finding,
			 evaluation->oneshot ? SEVERITY_WARNING : SEVERITY_CRITICAL);
}

static void judge_latches(struct evaluation *evaluation)
{
	struct judge_memory *memory = evaluation->memory;

	FOR_EACH_LATCH (&memory->latches, SOURCE_HOST, latch) {
		if (!lasts(latch) && memory->clock - latch->at >= HOST_QUIET)
			latch_end(latch);
		else if (latch->severity > SEVERITY_INFO)
			raise_latch(evaluation, latch);
	}
}

static void raise_unknown(struct evaluation *evaluation, const struct code *code, const char *value)
{
	struct finding finding = finding_about(&code_unreadable, WHOLE_HOST);

	TEXT_SET(finding.action, "Check that /proc and /sys are the host's, or take the value out "
				 "of the spec.");
	evaluation_unreadable(evaluation, &finding, value, false, SEVERITY_CRITICAL);
	evaluation_keep_open(evaluation, code, WHOLE_HOST);
}

static void judge_size(struct evaluation *evaluation, int64_t memory, int64_t needed)
{
	struct finding finding;

	if (memory == UNKNOWN)
		raise_unknown(evaluation, &code_memory_low, "memory");
	if (memory == UNKNOWN || memory >= needed - needed / 100)
		return;
	finding = finding_about(&code_memory_low, WHOLE_HOST);
	TEXT_FORMAT(finding.expected, "%.5gG", (double)needed / (1 << 30));
	TEXT_FORMAT(finding.observed, "%.5gG", (double)memory / (1 << 30));
	TEXT_FORMAT(finding.message, "has %s of memory; the spec needs %s", finding.observed,
		    finding.expected);
	evaluation_raise(evaluation, &finding, SEVERITY_CRITICAL);
}

/* Some sites turn SMT off for a job. Every core is still there, so that is only a warning. */
static void judge_cpus(struct evaluation *evaluation, const struct host_reading *reading,
		       int needed)
{
	bool lacks_only_smt =
		reading->smt_off && reading->cpus * 2 >= MAX(needed, reading->present_cpus);
	struct finding finding;

	if (reading->cpus == UNKNOWN)
		raise_unknown(evaluation, &code_cpu_missing, "CPUs");
	if (reading->cpus == UNKNOWN || reading->cpus >= needed)
		return;
	finding = finding_about(&code_cpu_missing, WHOLE_HOST);
	TEXT_FORMAT(finding.expected, "%d", needed);
	TEXT_FORMAT(finding.observed, "%d", reading->cpus);
	TEXT_FORMAT(finding.message, "has %d CPUs online%s; the spec needs %d", reading->cpus,
		    reading->smt_off ? ", with SMT turned off" : "", needed);
	evaluation_raise(evaluation, &finding,
			 lacks_only_smt ? SEVERITY_WARNING : SEVERITY_CRITICAL);
}

static void judge_kernel(struct evaluation *evaluation, const struct spec_versions *allowed)
{
	const char *release = evaluation->snapshot->kernel;
	struct finding finding;

	if (!release[0])
		raise_unknown(evaluation, &code_kernel_mismatch, "kernel");
	if (!release[0] || spec_versions_allow(allowed, release))
		return;
	finding = finding_about(&code_kernel_mismatch, WHOLE_HOST);
	TEXT_SET(finding.expected, allowed->text);
	TEXT_SET(finding.observed, release);
	TEXT_FORMAT(finding.message, "runs kernel %s; the spec needs %s", release, allowed->text);
	evaluation_raise(evaluation, &finding, SEVERITY_CRITICAL);
}

/* Every clock is unsynchronised until its time service has had a few answers. */
static void judge_clock(struct evaluation *evaluation, int synchronised)
{
	int64_t uptime = evaluation->snapshot->uptime;
	struct finding finding;

	if (synchronised == UNKNOWN)
		raise_unknown(evaluation, &code_clock_unsynchronised, "clock");
	if (synchronised != 0 || (uptime != UNKNOWN && uptime < spec_boot_grace(evaluation->spec)))
		return;
	finding = finding_about(&code_clock_unsynchronised, WHOLE_HOST);
	TEXT_SET(finding.expected, "synchronised");
	TEXT_SET(finding.observed, "not synchronised");
	TEXT_SET(finding.message, "has a clock that the kernel says is not synchronised");
	evaluation_raise(evaluation, &finding, SEVERITY_CRITICAL);
}

static void judge_reading(struct evaluation *evaluation, const struct host_reading *reading)
{
	const struct host_spec *spec = spec_section(evaluation->spec, SOURCE_HOST);

	if (spec->memory)
		judge_size(evaluation, reading->memory, spec->memory);
	if (spec->cpus)
		judge_cpus(evaluation, reading, spec->cpus);
	if (spec->kernel.allowed.count)
		judge_kernel(evaluation, &spec->kernel);
	if (spec->clock)
		judge_clock(evaluation, reading->clock_synchronised);
	host_judge_memory(evaluation, reading);
	host_judge_disks(evaluation, reading);
}

static bool needs_reading(const struct evaluation *evaluation, const struct finding *finding)
{
	return finding->code != &code_kernel_lockup;
}

static void judge_host(struct evaluation *evaluation)
{
	bool is_current = evaluation->snapshot->readings[SOURCE_HOST].state == READING_CURRENT;

	host_judge_log(evaluation);
	if (is_current)
		judge_reading(evaluation, host_reading(evaluation->snapshot));
	judge_latches(evaluation);
	if (!is_current)
		evaluation_keep_open_if(evaluation, needs_reading);
}

static bool spec_asks(const struct spec *whole)
{
	const struct host_spec *spec = spec_section(whole, SOURCE_HOST);

	return spec->memory || spec->cpus || spec->kernel.allowed.count || spec->clock;
}

static void reboot(struct judge_memory *memory)
{
	struct host_state *state = host_state(memory);

	*state = (struct host_state){.dimms = state->dimms, .file_systems = state->file_systems};
}

static void clear(struct judge_memory *memory, const struct code *code, const char *subject)
{
	struct host_state *state = host_state(memory);

	for (size_t i = 0; code == &code_memory_errors && i < state->dimm_count; i++)
		if (text_equal(state->dimms[i].label, subject))
			meter_release(&state->dimms[i].corrected);
}

#define OWNER struct dimm_history
static const struct state_field dimm_fields[] = {
	{FIELD(TEXT, label)},
	{FIELD(STRUCT, corrected), meter_fields},
	{FIELD(INT64, uncorrected)},
	{0},
};
#undef OWNER

#define OWNER struct fs_history
static const struct state_field fs_fields[] = {{FIELD(TEXT, disk)}, {FIELD(INT64, errors)}, {0}};
#undef OWNER

#define OWNER struct host_state
static const struct state_field state_fields[] = {
	{FIELD_AS("host_next_record", UINT64, next_record)},
	{FIELD_AS("host_logged_corrected", UINT64, logged_corrected)},
	{FIELD_AS("host_edac_at", INT64, edac_at)},
	{FIELD_AS("host_dimms", LIST, dimms), EACH(dimms, dimm_fields),
	 offsetof(OWNER, dimm_count)},
	{FIELD_AS("host_file_systems", LIST, file_systems), EACH(file_systems, fs_fields),
	 offsetof(OWNER, fs_count)},
	{0},
};
#undef OWNER

static const struct state_type state_type = {sizeof(struct host_state), state_fields};

const struct source_rules host_rules = {
	.judge = judge_host,
	.spec_asks = spec_asks,
	.judges_from_memory = true,
	.state = &state_type,
	.reboot = reboot,
	.clear = clear,
};
