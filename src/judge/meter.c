#include "judge/meter.h"

#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"
#include "base/units.h"
#include "source/source.h"

#define OWNER struct span
static const struct state_field span_fields[] = {
	{FIELD(INT64, from)}, {FIELD(INT64, to)}, {FIELD(REAL, amount)}, {0}};
#undef OWNER

#define OWNER struct window
const struct state_field window_fields[] = {{COUNTED(BOUNDED, spans, count, span_fields)}, {0}};
#undef OWNER

#define OWNER struct baseline
const struct state_field baseline_fields[] = {
	{FIELD(BOOL, known)}, {FIELD(UINT64, value)}, {FIELD(INT64, at)}, {0}};
#undef OWNER

#define OWNER struct gauge
static const struct state_field gauge_fields[] = {
	{FIELD(STRUCT, window), window_fields},
	{FIELD(BOOL, tripped)},
	{FIELD(INT64, tripped_at)},
	{FIELD(REAL, peak)},
	{FIELD(REAL, allowed)},
	{FIELD(INT64, length)},
	{0},
};
#undef OWNER

#define OWNER struct meter
const struct state_field meter_fields[] = {
	{FIELD(TEXT, name)},
	{FIELD(STRUCT, baseline), baseline_fields},
	{FIELD(STRUCT, warning), gauge_fields},
	{FIELD(STRUCT, critical), gauge_fields},
	{0},
};
#undef OWNER

static void join_spans(struct span *older, const struct span *newer)
{
	older->to = newer->to;
	older->amount += newer->amount;
}

void window_add(struct window *window, struct span span, int64_t length)
{
	struct span *spans = window->spans;

	while (window->count && spans[0].to <= span.to - length)
		ARRAY_REMOVE(spans, window->count, 0);
	if (window->count && span.to - spans[window->count - 1].from <= length / 16) {
		join_spans(&spans[window->count - 1], &span);
		return;
	}
	if (window->count == WINDOW_SPANS) {
		join_spans(&spans[0], &spans[1]);
		ARRAY_REMOVE(spans, window->count, 1);
	}
	spans[window->count++] = span;
}

bool window_take_one(struct window *window, int64_t since)
{
	struct span *last = window->count ? &window->spans[window->count - 1] : NULL;

	if (!last || last->to < since)
		return false;
	if (--last->amount <= 0)
		window->count--;
	return true;
}

double window_sum(const struct window *window, int64_t now, int64_t length)
{
	int64_t start = now - length;
	double sum = 0;

	for (const struct span *span = window->spans; span < window->spans + window->count; span++)
		if (span->from >= start)
			sum += span->amount;
		else if (span->to > start)
			sum += span->amount * (double)(span->to - start) /
			       (double)(span->to - span->from);
	return sum;
}

enum advance baseline_advance(struct baseline *baseline, const struct counter *counter, int64_t at,
			      struct span *growth)
{
	struct baseline before = *baseline;
	uint64_t gained;

	if (!counter || !counter->known)
		return NOTHING_NEW;
	*baseline = (struct baseline){true, counter->value, at};
	if (!before.known || at < before.at || !counter_growth(counter, before.value, &gained))
		return before.known && before.value == counter->value ? NOTHING_NEW : BEGUN_ANEW;
	*growth = (struct span){before.at, at, (double)gained};
	return FOLLOWED;
}

static bool is_set(const struct spec_threshold *threshold)
{
	return threshold->state == THRESHOLD_SET;
}

/* The pattern may have one '*', but not first. fnmatch is too slow to run for every counter. */
static bool matches(const char *pattern, const char *name)
{
	size_t same = 0;

	while (name[same] && name[same] == pattern[same])
		same++;
	return pattern[same] == '*' ? text_ends(name, pattern + same + 1)
				    : pattern[same] == name[same];
}

static const struct spec_counter *default_for(const char *name)
{
	for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
		const struct spec_counter *row = source_schemas[id]->default_limits;

		for (; row && row->name[0]; row++)
			if (row->name[0] == name[0] && matches(row->name, name))
				return row;
	}
	return NULL;
}

bool meter_limits(const struct spec *spec, const char *name, struct spec_counter *limits)
{
	const struct spec_counter *own = spec_counter(spec, name);
	const struct spec_counter *usual = default_for(name);

	*limits = usual ? *usual : (struct spec_counter){0};
	if (own && own->warning.state != THRESHOLD_DEFAULT)
		limits->warning = own->warning;
	if (own && own->critical.state != THRESHOLD_DEFAULT)
		limits->critical = own->critical;
	else if (own && is_set(&own->warning) &&
		 own->warning.per_second >= limits->critical.per_second)
		limits->critical.state =
			THRESHOLD_OFF; /* a rate that the spec makes a warning must not drain */
	return is_set(&limits->warning) || is_set(&limits->critical);
}

static enum meter_news gauge_read(struct gauge *gauge, const struct spec_threshold *threshold,
				  struct span growth)
{
	bool was_tripped = gauge->tripped;
	double sum;

	if (!is_set(threshold) || (growth.amount == 0 && !gauge->window.count))
		return METER_STEADY;
	if (growth.amount > 0)
		window_add(&gauge->window, growth, threshold->window);
	sum = window_sum(&gauge->window, growth.to, threshold->window);
	if (sum > threshold->count) {
		gauge->peak = was_tripped && gauge->peak > sum ? gauge->peak : sum;
		gauge->tripped = true;
		gauge->tripped_at = growth.to;
		gauge->allowed = threshold->count;
		gauge->length = threshold->window;
	}
	if (gauge->tripped != was_tripped)
		return METER_TURNED;
	return growth.amount > 0 && sum > threshold->count / 2 ? METER_CLIMBING : METER_STEADY;
}

enum meter_news meter_read(struct meter *meter, const struct spec_counter *limits,
			   const struct counter *counter, int64_t at, bool excused)
{
	enum meter_news warning, critical;
	struct span growth;
	enum advance advance = baseline_advance(&meter->baseline, counter, at, &growth);

	if (advance != FOLLOWED)
		return advance == BEGUN_ANEW ? METER_TURNED : METER_STEADY;
	/* Store the new baseline, or a restart would count these errors after all. */
	if (excused)
		return growth.amount > 0 ? METER_TURNED : METER_STEADY;
	warning = gauge_read(&meter->warning, &limits->warning, growth);
	critical = gauge_read(&meter->critical, &limits->critical, growth);
	/* A critical gauge never resets by itself: a drained node is quiet even if it is faulty. */
	if (meter->warning.tripped && at - meter->warning.tripped_at >= METER_QUIET) {
		meter->warning.tripped = false;
		return METER_TURNED;
	}
	return MAX(warning, critical);
}

static bool gauge_reconsider(struct gauge *gauge, const struct spec_threshold *threshold)
{
	if (!gauge->tripped ||
	    (is_set(threshold) &&
	     gauge->peak * (double)threshold->window > threshold->count * (double)gauge->length))
		return false;
	gauge->tripped = false;
	return true;
}

bool meter_reconsider(struct meter *meter, const struct spec *spec)
{
	struct spec_counter limits;
	bool eased;

	if (!meter_tripped(meter))
		return false;
	meter_limits(spec, meter->name, &limits);
	eased = gauge_reconsider(&meter->warning, &limits.warning);
	return gauge_reconsider(&meter->critical, &limits.critical) || eased;
}

const struct gauge *meter_tripped(const struct meter *meter)
{
	if (meter->critical.tripped)
		return &meter->critical;
	return meter->warning.tripped ? &meter->warning : NULL;
}

void meter_describe(const struct meter *meter, struct finding *finding)
{
	const struct gauge *gauge = meter_tripped(meter);
	struct unit_text length = units_format_duration(gauge->length);
	const char *between = finding->observed[0] ? "; " : "";
	char peak[32];

	TEXT_FORMAT(peak, gauge->peak < 100 ? "%.3g" : "%.0f", gauge->peak);
	TEXT_APPEND(finding->expected, "%s%s at most %.12g in %s", between, meter->name,
		    gauge->allowed, length.text);
	TEXT_APPEND(finding->observed, "%s%s %s in %s", between, meter->name, peak, length.text);
	TEXT_APPEND(finding->message, "%s%s rose by %s in %s, where %.12g is the limit", between,
		    meter->name, peak, length.text, gauge->allowed);
}

void meter_release(struct meter *meter)
{
	meter->warning = meter->critical = (struct gauge){0};
}
