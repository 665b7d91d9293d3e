#include "policy/marks.h"

#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "policy/policy.h"

struct mark {
	char text[POLICY_MAX_NAME + 16];
};

/* A collision gains the user nothing: the policy's value would only replace their own. */
static struct mark mark_of(const char *name, const char *value)
{
	struct mark mark;

	TEXT_FORMAT(mark.text, "%s:%08x", name, hash32_text(HASH32_START, value));
	return mark;
}

void marks_add(struct buf *marks, const char *name, const char *value)
{
	buf_printf(marks, "%s%s", marks->len ? "," : "", mark_of(name, value).text);
}

bool marks_have(const char *marks, const char *name, const char *value)
{
	struct mark mark = mark_of(name, value);

	for (const char *at = marks; at && (at = strstr(at, mark.text)); at++)
		if (at == marks || at[-1] == ',')
			return true;
	return false;
}
