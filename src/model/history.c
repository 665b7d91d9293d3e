#include "model/history.h"

#include <string.h>

#include "base/array.h"
#include "base/text.h"

/* Only the message has the port's number. */
struct subject_text finding_culprit(const json_t *finding)
{
	const struct code *code = code_find(json_get_text(finding, "code"));
	const char *device = json_get_text(finding, "device"), *port;
	struct subject_text subject;

	TEXT_FORMAT(subject.text, "%s:", device);
	port = strstr(json_get_text(finding, "message"), subject.text);
	if (device[0] && port && code && code->flags & CODE_OF_GROUP)
		TEXT_FORMAT(subject.text, "%.*s", (int)strcspn(port, " "), port);
	else
		TEXT_SET(subject.text, json_get_text(finding, "subject"));
	return subject;
}

bool ended_for_new_part(const json_t *fault, const json_t *replaced)
{
	return name_index(TEXTS(WHY_READING, WHY_REBOOT), json_get_text(fault, "why")) >= 0 &&
	       json_get_time(replaced, "time", 0) - json_get_time(fault, "end", 0) <= NEW_PART_LAG;
}

bool began_with_new_cable(const char *code_name, int64_t start, const json_t *replaced)
{
	const struct code *code = code_find(code_name);

	return start > json_get_time(replaced, "in_place_after", INT64_MAX) && code &&
	       !(code->flags & CODE_LATCHED);
}

static const struct {
	const char *why, *words;
} reasons[] = {
	{WHY_READING, "after a good reading"},
	{WHY_REBOOT, "after a reboot"},
	{WHY_NEW_PART, "after a part was replaced"},
	{WHY_SPEC, "after a change of spec"},
	{WHY_CLEAR, "on a request"},
	{WHY_EXPIRED, "as its time ran out"},
	{WHY_SUPERSEDED, "as another finding took its place"},
};

void event_describe_why(struct buf *out, const json_t *cleared)
{
	const char *by = json_get_text(cleared, "by");

	for (size_t i = 0; i < COUNT(reasons); i++)
		if (text_equal(json_get_text(cleared, "why"), reasons[i].why))
			buf_puts(out, reasons[i].words);
	if (by[0]) {
		buf_puts(out, " by ");
		buf_clean(out, by);
	}
}

static void put_word(struct buf *out, const json_t *event, const char *key)
{
	buf_putc(out, ' ');
	buf_clean(out, json_get_text(event, key));
}

void event_describe(struct buf *out, const json_t *event)
{
	const char *kind = json_get_text(event, "kind");
	bool cleared = text_equal(kind, EVENT_FINDING_CLEARED);

	buf_clean(out, kind);
	buf_putc(out, ' ');
	if (cleared || text_equal(kind, EVENT_FINDING_RAISED)) {
		put_word(out, event, "severity");
		put_word(out, event, "code");
		put_word(out, event, "subject");
	}
	if (!cleared) {
		put_word(out, event, "message");
	} else if (json_get_text(event, "why")[0]) {
		buf_putc(out, ' ');
		event_describe_why(out, event);
	}
}
