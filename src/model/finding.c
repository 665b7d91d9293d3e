#include "model/finding.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

const char *const verdict_names[] = {"fit", "degraded", "unfit", "unknown", NULL};

int name_index(const char *const *names, const char *name)
{
	for (int i = 0; names[i]; i++)
		if (text_equal(names[i], name))
			return i;
	return -1;
}

enum verdict verdict_worse(enum verdict a, enum verdict b)
{
	if (a == VERDICT_UNFIT || b == VERDICT_UNFIT)
		return VERDICT_UNFIT;
	return a > b ? a : b;
}

struct finding finding_about(const struct code *code, const char *subject)
{
	struct finding finding = {.code = code, .severity = code->severity, .repair = code->repair};

	TEXT_SET(finding.subject, subject);
	TEXT_SET(finding.action, code->action);
	return finding;
}

struct finding *findings_add(struct findings *findings, const struct finding *finding)
{
	struct finding *added = ARRAY_PUSH(findings->items, findings->count);

	if (added)
		*added = *finding;
	return added;
}

struct finding *findings_find(const struct findings *findings, const struct code *code,
			      const char *subject)
{
	for (size_t i = 0; i < findings->count; i++)
		if (findings->items[i].code == code &&
		    text_equal(findings->items[i].subject, subject))
			return &findings->items[i];
	return NULL;
}

static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;
	int order = (int)b->severity - (int)a->severity;

	if (!order)
		order = text_compare_natural(a->subject, b->subject);
	if (!order)
		order = a->code->rank - b->code->rank;
	return order ? order : strcmp(a->code->name, b->code->name);
}

void findings_sort(struct findings *findings)
{
	ARRAY_SORT(findings->items, findings->count, compare_findings);
}

enum verdict findings_verdict(const struct findings *findings)
{
	enum verdict verdict = VERDICT_FIT;

	for (size_t i = 0; i < findings->count; i++) {
		if (findings->items[i].severity == SEVERITY_CRITICAL)
			return VERDICT_UNFIT;
		if (findings->items[i].severity == SEVERITY_WARNING)
			verdict = VERDICT_DEGRADED;
	}
	return verdict;
}

void findings_free(struct findings *findings)
{
	free(findings->items);
	*findings = (struct findings){0};
}

void judgement_free(struct judgement *judgement)
{
	findings_free(&judgement->findings);
	findings_free(&judgement->raised);
	findings_free(&judgement->cleared);
	json_decref(judgement->events);
	judgement->events = NULL;
}

static bool words_have(const char *words, const char *word)
{
	size_t len = strlen(word);

	for (const char *at = words; len && (at = strstr(at, word)); at++)
		if ((at == words || at[-1] == ' ') && (!at[len] || at[len] == ' '))
			return true;
	return false;
}

void words_add(char *words, size_t size, const char *word)
{
	if (word[0] && !words_have(words, word) && strlen(words) + 1 + strlen(word) < size)
		text_append(words, size, "%s%s", words[0] ? " " : "", word);
}
