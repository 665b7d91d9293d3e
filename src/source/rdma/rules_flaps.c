/*
 * Finds links that keep dropping. Polling misses a short drop, and each counter may be absent,
 * saturated or late. Each detector therefore keeps its own count, and the highest count is used.
 *
 * A healthy link drops too. These drops are not counted: any during maintenance or boot_grace, one
 * for each change of the MTU or of flow control, and a loss of carrier while the physical link
 * stayed up.
 */
#include "base/units.h"
#include "source/rdma/rules.h"
#include "source/rdma/spec.h"

/* Counters are read less often than settings, so they show a change's drop this much later. */
#define COUNTER_LAG (30 * SECOND)

static int is_running(const struct port *port)
{
	int up = port_is_up(port);

	return up == true ? port_is_active(port) : up;
}

/* When boot_grace ends or ended, on the memory's clock. */
static int64_t grace_end(const struct evaluation *evaluation)
{
	int64_t uptime = evaluation->snapshot->uptime;

	return uptime == UNKNOWN
		       ? INT64_MIN
		       : evaluation->memory->clock - uptime + spec_boot_grace(evaluation->spec);
}

/* Both readings must be from the boot. After a restart of the agent, the first may be days old. */
static bool is_during_boot(const struct evaluation *evaluation, struct span drops)
{
	int64_t end = grace_end(evaluation);

	return spec_boot_grace(evaluation->spec) && drops.from < end &&
	       drops.to < end + COUNTER_LAG;
}

static bool has_changed(int *last_plus_one, int setting)
{
	bool changed = *last_plus_one && setting != UNKNOWN && *last_plus_one - 1 != setting;

	if (setting != UNKNOWN)
		*last_plus_one = setting + 1;
	return changed;
}

/* A detector may show the drop before the new setting is read, or after. */
static void follow_settings(struct evaluation *evaluation, const struct judged_port *judged)
{
	struct flap_history *flap = &state_of(judged)->flap;
	int64_t now = evaluation->memory->clock;
	int changes = has_changed(&flap->mtu, judged->port->mtu);

	changes += has_changed(&flap->pfc, judged->port->pfc);
	for (int detector = 0; detector < DETECTOR_COUNT; detector++) {
		if (now - flap->setting_changed_at > COUNTER_LAG)
			flap->explained[detector] = 0;
		for (int i = 0; i < changes; i++)
			flap->explained[detector] +=
				!window_take_one(&flap->drops[detector], now - COUNTER_LAG);
	}
	if (changes) {
		flap->setting_changed_at = now;
		evaluation->memory->changed = true;
	}
}

static void count_drops(struct evaluation *evaluation, const struct judged_port *judged,
			enum detector detector, struct span drops)
{
	struct flap_history *flap = &state_of(judged)->flap;
	struct flap_limits limit = flap_limits(evaluation->spec);
	double seen;

	for (; flap->explained[detector] && drops.amount > 0; drops.amount--)
		flap->explained[detector]--;
	if (drops.amount <= 0)
		return;
	window_add(&flap->drops[detector], drops, limit.within);
	flap->calm_since = evaluation->memory->clock;
	seen = window_sum(&flap->drops[detector], drops.to, limit.within);
	/* A bond's statistic sums its members, which one switch reboot drops together. */
	if (detector == BY_ETHTOOL && judged->port->member_count)
		seen /= (double)judged->port->member_count;
	if (seen < limit.count)
		return;
	if (!flap->flapping || seen > (double)flap->worst)
		flap->worst = seen < INT32_MAX ? (int64_t)seen : INT32_MAX;
	flap->flapping = true;
}

static void detect_by_counter(struct evaluation *evaluation, const struct judged_port *judged,
			      enum detector detector, const struct counter *counter, int64_t at)
{
	struct span drops;
	enum advance advance =
		baseline_advance(&state_of(judged)->flap.baselines[detector], counter, at, &drops);

	evaluation->memory->changed |= advance == BEGUN_ANEW;
	if (advance != FOLLOWED || drops.amount == 0)
		return;
	evaluation->memory->changed = true;
	state_of(judged)->flap.retrained_at = at;
	if (evaluation_is_excused(evaluation, drops.from) || is_during_boot(evaluation, drops))
		return;
	/*
	 * After a restart the previous reading may be days old, since a quiet node stores nothing.
	 * Drops that are spread over all that time would hardly count, so the last one is taken to
	 * have happened now.
	 */
	if (--drops.amount > 0)
		count_drops(evaluation, judged, detector, drops);
	count_drops(evaluation, judged, detector, (struct span){at, at, 1});
}

static void detect_by_poll(struct evaluation *evaluation, const struct judged_port *judged,
			   bool counts)
{
	struct flap_history *flap = &state_of(judged)->flap;
	int64_t now = evaluation->memory->clock;
	int running = is_running(judged->port);

	if (running == UNKNOWN || running == flap->running)
		return;
	if (flap->running != UNKNOWN)
		flap->retrained_at = now;
	if (flap->running == true && counts && now >= grace_end(evaluation))
		count_drops(evaluation, judged, BY_POLL, (struct span){now, now, 1});
	flap->calm_since = now;
	flap->running = running;
	evaluation->memory->changed = true;
}

/* A subnet manager can send a port back to INIT. A real drop would show in link_downed. */
static bool is_only_inactive(const struct port *port)
{
	const struct counter *downed = port_counter(port, "link_downed");

	return port->link_layer == LINK_INFINIBAND && port_is_up(port) == true &&
	       !text_equal(port->state, "DOWN") && downed && downed->known &&
	       !counter_saturated(downed);
}

static void detect_drops(struct evaluation *evaluation, const struct judged_port *judged)
{
	const struct port *port = judged->port;
	const struct counter *physical = port_counter(port, "link_down_events_phy");
	int64_t read_at = evaluation_time(evaluation, port->counters_at);
	struct counter carrier = {
		.value = (uint64_t)port->carrier_downs,
		.source = FROM_ETHTOOL,
		.known = port->carrier_downs != UNKNOWN,
	};
	/* mlx5 takes the netdev down to change its MTU or rings; only the PHY shows a real drop. */
	bool by_phy = phy_drops(judged);

	follow_settings(evaluation, judged);
	detect_by_poll(evaluation, judged,
		       !by_phy && !is_only_inactive(port) && !evaluation->maintenance);
	/* IPoIB drops its carrier for a new MTU, LID, P_Key or subnet manager (ipoib_event). */
	if (by_phy || port->link_layer == LINK_INFINIBAND)
		state_of(judged)->flap.baselines[BY_CARRIER].known = false;
	else
		detect_by_counter(evaluation, judged, BY_CARRIER, &carrier,
				  evaluation->memory->clock);
	if (!state_of(judged)->fresh)
		return;
	detect_by_counter(evaluation, judged, BY_LINK_DOWNED, port_counter(port, "link_downed"),
			  read_at);
	detect_by_counter(evaluation, judged, BY_ETHTOOL, physical, read_at);
}

/* Moving a netdev closes it, and the pod may do so again. Counting starts anew on its return. */
static void pause_while_lent(struct evaluation *evaluation, const struct judged_port *judged)
{
	if (state_of(judged)->flap.running == UNKNOWN)
		return;
	port_restart(state_of(judged), judged->history->seen_at);
	evaluation->memory->changed = true;
}

static bool has_settled(const struct evaluation *evaluation, const struct judged_port *judged)
{
	const struct flap_history *flap = &state_of(judged)->flap;
	struct flap_limits limit = flap_limits(evaluation->spec);

	if (evaluation->spec_unknown)
		return false;
	return flap->worst < limit.count ||
	       (!judged->dead && is_running(judged->port) == true &&
		evaluation->memory->clock - flap->calm_since >= limit.clear_after);
}

static void raise_flap(struct evaluation *evaluation, struct judged_port *judged)
{
	struct finding finding = finding_about_port(evaluation, &code_link_flap, judged);
	struct flap_limits limit = flap_limits(evaluation->spec);
	struct unit_text within = units_format_duration(limit.within);
	long long worst = state_of(judged)->flap.worst;

	TEXT_FORMAT(finding.expected, "fewer than %d drops in %s", limit.count, within.text);
	TEXT_FORMAT(finding.observed, "%lld drops in %s", worst, within.text);
	TEXT_FORMAT(finding.message, "went down %lld times in %s; %d count as flapping", worst,
		    within.text, limit.count);
	TEXT_FORMAT(finding.clears, "once it has stayed up for %s, or by ripstop clear",
		    units_format_duration(limit.clear_after).text);
	evaluation_raise_on(evaluation, &finding, judged);
}

void judge_flaps(struct evaluation *evaluation)
{
	FOR_EACH_JUDGED_PORT (evaluation, judged) {
		if (!judged->history)
			continue;
		if (port_link_is_lent(judged->port))
			pause_while_lent(evaluation, judged);
		else if (!judged->dead)
			detect_drops(evaluation, judged);
		if (!state_of(judged)->flap.flapping)
			continue;
		if (has_settled(evaluation, judged)) {
			state_of(judged)->flap.flapping = false;
			evaluation->memory->changed = true;
		} else {
			raise_flap(evaluation, judged);
		}
	}
}
