#include "spec/consensus.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/text.h"

struct consensus_sample {
	const char *subject;
	struct learnt_value value;
};

struct learnt_value learnt_number(double number)
{
	struct learnt_value value;

	TEXT_FORMAT(value.text, "%g", number);
	return value;
}

void consensus_add(struct consensus *consensus, struct learner *learner, const char *subject,
		   struct learnt_value value)
{
	struct consensus_sample *sample = ARRAY_PUSH(consensus->samples, consensus->count);

	if (sample)
		*sample = (struct consensus_sample){subject, value};
	learner->failed |= !sample;
}

static size_t count_of(const struct consensus *consensus, const char *text)
{
	size_t count = 0;

	for (size_t i = 0; i < consensus->count; i++)
		count += text_equal(consensus->samples[i].value.text, text);
	return count;
}

/* A tie goes to the larger number or the newer version. */
static struct learnt_value most_common(const struct consensus *consensus)
{
	struct learnt_value winner = {""};
	size_t most = 0;

	for (size_t i = 0; i < consensus->count; i++) {
		const struct learnt_value *value = &consensus->samples[i].value;
		size_t count = count_of(consensus, value->text);

		if (!value->text[0])
			return *value;
		if (count > most ||
		    (count == most && text_compare_natural(value->text, winner.text) > 0)) {
			winner = *value;
			most = count;
		}
	}
	return winner;
}

static struct learnt_value least(const struct consensus *consensus)
{
	struct learnt_value lowest = consensus->samples[0].value;

	for (size_t i = 1; i < consensus->count; i++)
		if (strtod(consensus->samples[i].value.text, NULL) < strtod(lowest.text, NULL))
			lowest = consensus->samples[i].value;
	return lowest;
}

struct learnt_value consensus_finish(struct consensus *consensus, struct learner *learner)
{
	struct learnt_value usual = most_common(consensus);
	struct learnt_value asked =
		usual.text[0] && consensus->take_least ? least(consensus) : usual;

	for (size_t i = 0; usual.text[0] && i < consensus->count; i++) {
		const struct consensus_sample *sample = &consensus->samples[i];

		if (!text_equal(sample->value.text, usual.text))
			learn_warn(learner,
				   "%s has %s %s, and %zu of %zu have %s; the spec asks for %s",
				   sample->subject, consensus->what, sample->value.text,
				   count_of(consensus, usual.text), consensus->count, usual.text,
				   asked.text);
	}
	free(consensus->samples);
	return asked;
}
