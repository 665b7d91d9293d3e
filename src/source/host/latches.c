/* Keeps one latch for each code and subject, however often its fault is reported. */
#include <sys/param.h>

#include "source/host/rules.h"

static struct latch *find_latch(const struct judge_memory *memory, const struct code *code,
				const char *subject)
{
	FOR_EACH_LATCH (&memory->latches, SOURCE_HOST, latch)
		if (latch->code == code && text_equal(latch->subject, subject))
			return latch;
	return NULL;
}

/* Many disks can fail at once, and must leave room for a fault of the whole host. */
static struct latch *add_latch(struct evaluation *evaluation, const struct latch *fault,
			       const char *subject)
{
	struct latches *latches = &evaluation->memory->latches;
	struct latch *latch;

	if (latches_are_full(latches, SOURCE_HOST) && !text_equal(subject, WHOLE_HOST))
		return NULL;
	if (!(latch = latch_add(latches, SOURCE_HOST, fault->code))) {
		evaluation->failed = true;
		return NULL;
	}
	TEXT_SET(latch->subject, subject);
	latch->repair = fault->code->repair;
	latch->flags = fault->flags;
	return latch;
}

void host_latch(struct evaluation *evaluation, struct latch fault, const char *subject,
		const char *meaning, const char *evidence)
{
	struct latch *latch = find_latch(evaluation->memory, fault.code, subject);
	bool is_worse;

	if (!latch && !(latch = add_latch(evaluation, &fault, subject)))
		return;
	is_worse = !latch->line[0] || fault.severity > latch->severity ||
		   (latch->flags & ~fault.flags & HOST_MINOR) ||
		   (fault.severity == latch->severity && fault.flags & ~latch->flags & HOST_LASTS);
	if (is_worse) {
		TEXT_SET(latch->meaning, meaning);
		TEXT_SET(latch->line, evidence);
	}
	latch->severity = MAX(latch->severity, fault.severity);
	latch->flags = ((latch->flags | fault.flags) & ~HOST_MINOR) |
		       (latch->flags & fault.flags & HOST_MINOR);
	latch->at = fault.at;
	evaluation->memory->changed = true;
}
