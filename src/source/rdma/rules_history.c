/* A port's drops and error rates across driver reloads, reboots and `ripstop clear`. */
#include "source/rdma/rules.h"

/* A driver takes its links down this soon before it unloads. That does not count as a drop. */
#define SHUTDOWN_TIME (5 * SECOND)

#define OWNER struct flap_history
static const struct state_field flap_fields[] = {
	{FIELD(INT, running)},
	{FIELD(ARRAY, baselines), EACH(baselines, baseline_fields)},
	{FIELD(ARRAY, drops), EACH(drops, window_fields)},
	{FIELD(BOOL, flapping)},
	{FIELD(INT64, worst)},
	{FIELD(INT64, calm_since)},
	{0},
};
#undef OWNER

#define OWNER struct port_state
static const struct state_field port_fields[] = {
	{FIELD(STRUCT, flap), flap_fields},
	{COUNTED(LIST, meters, meter_count, meter_fields)},
	{0},
};
#undef OWNER

const struct state_type port_state_type = {sizeof(struct port_state), port_fields};

void port_restart(struct port_state *state, int64_t last_seen)
{
	struct flap_history *flap = &state->flap;

	for (int detector = 0; detector < DETECTOR_COUNT; detector++) {
		flap->baselines[detector].known = false;
		if (flap->running == false)
			window_take_one(&flap->drops[detector], last_seen - SHUTDOWN_TIME);
	}
	flap->running = UNKNOWN;
	for (size_t i = 0; i < state->meter_count; i++)
		state->meters[i].baseline.known = false;
}

static bool is_latched(const struct port_state *state)
{
	for (size_t i = 0; i < state->meter_count; i++)
		if (meter_tripped(&state->meters[i]))
			return true;
	return state->flap.flapping;
}

static void name_port(const struct port_history *history, char subject[SUBJECT_SIZE])
{
	text_format(subject, SUBJECT_SIZE, "%s:%d", history->device, history->number);
}

static void keep_absent_open(struct evaluation *evaluation, const struct port_history *history)
{
	char subject[SUBJECT_SIZE];

	if (!is_latched(history->states[SOURCE_RDMA]) || !history_may_return(evaluation, history))
		return;
	name_port(history, subject);
	evaluation_keep_open(evaluation, &code_link_flap, subject);
	evaluation_keep_open(evaluation, &code_counter_rate, subject);
}

static void follow(const struct judged_port *judged)
{
	struct port_state *state = state_of(judged);
	int64_t read_at = judged->port->counters_at;

	if (judged->restarted)
		port_restart(state, judged->previously_seen);
	state->fresh = read_at && read_at != state->counters_at;
	state->counters_at = read_at;
}

void ports_follow(struct evaluation *evaluation)
{
	const struct histories *histories = histories_of(evaluation->memory);

	FOR_EACH_JUDGED_PORT (evaluation, judged)
		if (judged->history)
			follow(judged);
	for (size_t i = 0; i < histories->port_count; i++)
		if (!histories->ports[i].claimed)
			keep_absent_open(evaluation, &histories->ports[i]);
}

void ports_reboot(struct judge_memory *memory)
{
	const struct histories *histories = histories_of(memory);

	for (size_t i = 0; i < histories->port_count; i++)
		port_restart(histories->ports[i].states[SOURCE_RDMA], histories->ports[i].seen_at);
}

static void clear_port(struct port_state *state, const struct code *code)
{
	if (code == &code_link_flap) {
		state->flap.flapping = false;
		for (int detector = 0; detector < DETECTOR_COUNT; detector++)
			state->flap.drops[detector].count = 0;
	}
	for (size_t i = 0; code == &code_counter_rate && i < state->meter_count; i++)
		meter_release(&state->meters[i]);
}

void ports_clear(struct judge_memory *memory, const struct code *code, const char *subject)
{
	const struct histories *histories = histories_of(memory);
	char name[SUBJECT_SIZE];

	for (size_t i = 0; i < histories->port_count; i++) {
		name_port(&histories->ports[i], name);
		if (text_equal(name, subject))
			clear_port(histories->ports[i].states[SOURCE_RDMA], code);
	}
}
