/*
 * Measures how fast a counter grows, against a threshold. The judge's thread.
 *
 * A source keeps a named meter in its stored state, and has its `read` hook note clock_mono(). Its
 * rule calls meter_limits, and then meter_read with evaluation_time() of that reading. It gives the
 * result to memory_note, and raises a finding while meter_tripped says so. A critical gauge stays
 * tripped until meter_reconsider finds the spec eased, or the `clear` hook calls meter_release.
 */
#ifndef RIPSTOP_JUDGE_METER_H
#define RIPSTOP_JUDGE_METER_H

#include "judge/state.h"
#include "spec/spec.h"

enum { WINDOW_SPANS = 20 };

/* Growth over a sliding window of time, in fixed space. Times are on the memory's clock. */
struct window {
	struct span {
		int64_t from, to;
		double amount;
	} spans[WINDOW_SPANS]; /* oldest first */
	size_t count;
};

void window_add(struct window *window, struct span span, int64_t length);
/* Subtracts one from the newest span if it ended at `since` or later. Returns whether it did. */
bool window_take_one(struct window *window, int64_t since);
/* A span that lies partly within the last `length` counts in proportion. */
double window_sum(const struct window *window, int64_t now, int64_t length);

/* The last known reading of a counter. */
struct baseline {
	bool known;
	uint64_t value;
	int64_t at;
};

enum advance {
	NOTHING_NEW, /* it is unknown, or still saturated */
	BEGUN_ANEW,  /* the first reading, or one after a reset: a stored baseline is now wrong */
	FOLLOWED,    /* `growth` is set, possibly to zero */
};

enum advance baseline_advance(struct baseline *baseline, const struct counter *counter, int64_t at,
			      struct span *growth);

/* Compares a counter with one threshold. */
struct gauge {
	struct window window;
	bool tripped;
	int64_t tripped_at; /* when it was last over */
	double peak;	    /* the most in one window since it tripped */
	double allowed;	    /* the threshold that it exceeded: this many within `length` */
	int64_t length;
};

struct meter {
	char name[COUNTER_NAME_SIZE];
	struct baseline baseline;
	struct gauge warning, critical;
};

extern const struct state_field window_fields[], baseline_fields[], meter_fields[];

#define CLEARS_WHEN_QUIET "after 5m within the limit, or by ripstop clear"
/* A warning ends once readings have been within the threshold for this long. */
#define METER_QUIET (5 * MINUTE)

/* The thresholds in force: the spec's over the sources' `default_limits`. False if none. */
bool meter_limits(const struct spec *spec, const char *name, struct spec_counter *limits);

enum meter_news {
	METER_STEADY,
	METER_CLIMBING, /* it is above half of a threshold, and growing */
	METER_TURNED,	/* it tripped, reset or took a new baseline, which must be stored */
};

/* Adds a reading. If it is `excused`, its growth is not counted. */
enum meter_news meter_read(struct meter *meter, const struct spec_counter *limits,
			   const struct counter *counter, int64_t at, bool excused);
/* Resets a tripped gauge whose threshold the spec has since raised. Returns whether it did. */
bool meter_reconsider(struct meter *meter, const struct spec *spec);
/* The worse of its gauges that has tripped, or NULL. */
const struct gauge *meter_tripped(const struct meter *meter);
/* Appends the rate and the threshold to the finding's expected, observed and message. */
void meter_describe(const struct meter *meter, struct finding *finding);
/* Forgets all but the baseline. */
void meter_release(struct meter *meter);

#endif
