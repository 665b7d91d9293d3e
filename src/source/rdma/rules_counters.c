/* Judges a port's counters: those that grow too fast, and those that are stuck at their maximum. */
#include <string.h>

#include "source/rdma/rules.h"

enum { MAX_METERS = 256 };

static void note_saturated(struct evaluation *evaluation, struct judged_port *judged,
			   const char *counters)
{
	struct finding finding = finding_about_port(evaluation, &code_counter_saturated, judged);

	TEXT_SET(finding.expected, "below the maximum");
	TEXT_SET(finding.observed, counters);
	TEXT_FORMAT(finding.message, "can no longer count: %s at the maximum", counters);
	evaluation_raise_on(evaluation, &finding, judged);
}

static bool is_listed(const struct evaluation *evaluation, const struct port *port,
		      const char *name)
{
	const struct open_finding *open =
		memory_find(evaluation->memory, &code_counter_saturated, port->name);

	return open && strstr(open->finding.observed, name);
}

void judge_saturation(struct evaluation *evaluation)
{
	FOR_EACH_JUDGED_PORT (evaluation, judged) {
		const struct port *port = judged->port;
		bool unknown = !port->counter_count;
		char names[256];

		names[0] = '\0';
		for (size_t i = 0; i < port->counter_count; i++) {
			const struct counter *counter = &port->counters[i];

			if (!counter->known)
				unknown |= is_listed(evaluation, port, counter->name);
			else if (counter_saturated(counter))
				TEXT_APPEND(names, "%s%s", names[0] ? ", " : "", counter->name);
		}
		if (names[0])
			note_saturated(evaluation, judged, names);
		else if (unknown)
			evaluation_keep_open(evaluation, &code_counter_saturated, port->name);
	}
}

static struct meter *meter_of(struct evaluation *evaluation, struct port_state *state,
			      const char *name)
{
	struct meter *meter;

	for (size_t i = 0; i < state->meter_count; i++)
		if (text_equal(state->meters[i].name, name))
			return &state->meters[i];
	if (state->meter_count == MAX_METERS)
		return NULL;
	meter = ARRAY_PUSH(state->meters, state->meter_count);
	if (meter)
		TEXT_SET(meter->name, name);
	else
		evaluation->failed = true;
	return meter;
}

/*
 * A link counts errors while it loses its signal and while it trains, as when its switch reboots.
 * How often that happens is for link_flap to judge.
 */
static bool is_training_noise(const struct judged_port *judged, const struct meter *meter)
{
	static const char *const signal_errors[] = {
		"symbol_error",
		"link_error_recovery",
		"local_link_integrity_errors",
		"port_rcv_errors",
		"rx_crc_errors_phy",
		"rx_symbol_err_phy",
		"rx_corrected_bits_phy",
		NULL,
	};

	return (port_is_up(judged->port) == false ||
		state_of(judged)->flap.retrained_at > meter->baseline.at) &&
	       name_index(signal_errors, meter->name) >= 0;
}

static void read_counters(struct evaluation *evaluation, const struct judged_port *judged)
{
	const struct port *port = judged->port;
	int64_t at = evaluation_time(evaluation, port->counters_at);

	for (size_t i = 0; i < port->counter_count; i++) {
		const struct counter *counter = &port->counters[i];
		struct spec_counter limits;
		struct meter *meter;

		if (!counter->known || !meter_limits(evaluation->spec, counter->name, &limits) ||
		    port_counter_is_shadowed(port, counter))
			continue;
		meter = meter_of(evaluation, state_of(judged), counter->name);
		if (meter)
			memory_note(
				evaluation->memory,
				meter_read(meter, &limits, counter, at,
					   evaluation_is_excused(evaluation, meter->baseline.at) ||
						   is_training_noise(judged, meter)));
	}
}

/* These point to congestion or to the peer, which a new cable would not fix. */
static bool blames_the_fabric(const char *name)
{
	return strstr(name, "pause") || strstr(name, "discards") || strstr(name, "timeout") ||
	       strstr(name, "slow_restart");
}

static void raise_rates(struct evaluation *evaluation, struct judged_port *judged)
{
	const struct port_state *state = state_of(judged);
	struct finding finding = finding_about_port(evaluation, &code_counter_rate, judged);
	bool fabric = true;

	TEXT_SET(finding.clears, CLEARS_WHEN_QUIET);
	for (size_t i = 0; i < state->meter_count; i++)
		if (state->meters[i].critical.tripped) {
			meter_describe(&state->meters[i], &finding);
			finding.severity = SEVERITY_CRITICAL;
			TEXT_SET(finding.clears, "by ripstop clear, or when the card is replaced");
		}
	for (size_t i = 0; i < state->meter_count; i++) {
		const struct meter *meter = &state->meters[i];

		if (meter_tripped(meter) == &meter->warning)
			meter_describe(meter, &finding);
		fabric &= !meter_tripped(meter) || blames_the_fabric(meter->name);
	}
	if (fabric) {
		TEXT_SET(finding.action, "Look for congestion or a stalled peer, and check flow "
					 "control on the switch port.");
		finding.repair = REPAIR_FABRIC;
	}
	evaluation_raise_on(evaluation, &finding, judged);
}

void judge_rates(struct evaluation *evaluation)
{
	FOR_EACH_JUDGED_PORT (evaluation, judged) {
		struct port_state *state = judged->history ? state_of(judged) : NULL;
		bool tripped = false;

		if (!state)
			continue;
		if (state->fresh)
			read_counters(evaluation, judged);
		for (size_t i = 0; i < state->meter_count; i++) {
			if (!evaluation->spec_unknown &&
			    meter_reconsider(&state->meters[i], evaluation->spec))
				evaluation->memory->changed = true;
			tripped |= meter_tripped(&state->meters[i]) != NULL;
		}
		if (tripped)
			raise_rates(evaluation, judged);
	}
}
