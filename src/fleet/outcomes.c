#include "fleet/outcomes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "fleet/tree.h"

/* A longer host list overflows its own line, and does not widen the column for all lines. */
enum { WIDEST_COLUMN = 40 };

int outcomes_init(struct outcomes *outcomes, const struct targets *targets,
		  const struct outcome_word *words, struct error *err)
{
	*outcomes =
		(struct outcomes){targets, words, calloc(targets->count, sizeof(struct outcome))};
	return outcomes->items ? 0 : error_no_memory(err);
}

void outcomes_free(struct outcomes *outcomes)
{
	for (size_t i = 0; outcomes->items && i < outcomes->targets->count; i++)
		free(outcomes->items[i].remark);
	free(outcomes->items);
	outcomes->items = NULL;
}

int outcomes_set(struct outcomes *outcomes, size_t node, int word, const char *remark)
{
	char *copy = remark[0] ? strdup(remark) : NULL;

	if (copy)
		text_clean(copy);
	free(outcomes->items[node].remark);
	outcomes->items[node] = (struct outcome){word, copy};
	return remark[0] && !copy ? -1 : 0;
}

size_t outcomes_count(const struct outcomes *outcomes, int word)
{
	size_t count = 0;

	for (size_t i = 0; i < outcomes->targets->count; i++)
		count += outcomes->items[i].word == word;
	return count;
}

/* {remark: [name, ...]} of the nodes that have this word, in the order of their first nodes. */
static json_t *names_by_remark(const struct outcomes *outcomes, int word)
{
	json_t *sets = json_object();
	int rc = 0;

	for (size_t i = 0; i < outcomes->targets->count; i++) {
		const char *remark = outcomes->items[i].remark;

		if (outcomes->items[i].word == word)
			rc |= json_array_append_new(
				json_member(sets, remark ? remark : "", json_array),
				json_text(outcomes->targets->items[i].name));
	}
	return json_unless_failed(sets, rc);
}

json_t *outcomes_groups(const struct outcomes *outcomes, const char *key)
{
	json_t *groups = json_array();
	int rc = 0;

	for (int word = 0; outcomes->words[word].text; word++) {
		json_t *sets = names_by_remark(outcomes, word), *names;
		const char *remark;

		rc |= sets ? 0 : -1;
		json_object_foreach (sets, remark, names)
			rc |= json_array_append_new(
				groups,
				json_pack("{s:s, s:o, s:I, s:o}", key, outcomes->words[word].text,
					  "hostlist", names_fold(names), "count",
					  (json_int_t)json_array_size(names), "summary",
					  json_text(remark)));
		json_decref(sets);
	}
	return json_unless_failed(groups, rc);
}

int column_width(const json_t *groups, const char *key)
{
	size_t width = 0;

	for (size_t i = 0; i < json_array_size(groups); i++) {
		size_t len = strlen(json_get_text(json_array_get(groups, i), key));

		if (len <= WIDEST_COLUMN)
			width = MAX(width, len);
	}
	return (int)width;
}

static void put_word(const struct outcome_word *words, const char *text, bool colour,
		     struct buf *out)
{
	while (!text_equal(words->text, text))
		words++;
	if (colour)
		buf_printf(out, "\033[1;%dm%s\033[0m", (int)words->tone, text);
	else
		buf_puts(out, text);
}

static void put_totals(const struct outcomes *outcomes, struct buf *out)
{
	size_t total = outcomes->targets->count;
	const char *separator = ":";

	buf_printf(out, "\n%zu node%s", total, total == 1 ? "" : "s");
	for (int word = 0; outcomes->words[word].text; word++) {
		size_t count = outcomes_count(outcomes, word);

		if (!count)
			continue;
		buf_printf(out, "%s %zu %s", separator, count, outcomes->words[word].text);
		separator = ",";
	}
	buf_putc(out, '\n');
}

void outcomes_text(const struct outcomes *outcomes, bool colour, struct buf *out)
{
	json_t *groups = outcomes_groups(outcomes, "word");
	int names_width = column_width(groups, "hostlist"), width = column_width(groups, "word");

	out->failed |= !groups;
	for (size_t i = 0; i < json_array_size(groups); i++) {
		const json_t *group = json_array_get(groups, i);
		const char *word = json_get_text(group, "word");
		const char *remark = json_get_text(group, "summary");

		buf_printf(out, "%-*s  ", names_width, json_get_text(group, "hostlist"));
		put_word(outcomes->words, word, colour, out);
		if (remark[0])
			buf_printf(out, "%*s  %s", width - (int)strlen(word), "", remark);
		buf_putc(out, '\n');
	}
	put_totals(outcomes, out);
	json_decref(groups);
}

json_t *outcomes_counts(const struct outcomes *outcomes)
{
	json_t *counts = json_object();
	int rc = 0;

	for (int word = 0; outcomes->words[word].text; word++)
		rc |= json_object_set_new(counts, outcomes->words[word].text,
					  json_integer((json_int_t)outcomes_count(outcomes, word)));
	return json_unless_failed(counts, rc);
}

json_t *outcomes_to_json(const struct outcomes *outcomes)
{
	json_t *nodes = json_array();
	int rc = 0;

	for (size_t i = 0; i < outcomes->targets->count; i++)
		rc |= json_array_append_new(
			nodes, json_pack("{s:o, s:s, s:o}", "node",
					 json_text(outcomes->targets->items[i].name), "result",
					 outcomes->words[outcomes->items[i].word].text, "detail",
					 json_text(outcomes->items[i].remark)));
	return json_pack("{s:i, s:o, s:o}", "version", 1, "counts", outcomes_counts(outcomes),
			 "nodes", json_unless_failed(nodes, rc));
}
