#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "model/clears.h"
#include "render/report.h"
#include "render/style.h"
#include "source/source.h"

enum { INDENT = 10, LINE_SIZE = 1024 };

static void put_line(struct buf *out, const char *text)
{
	if (!text[0])
		return;
	buf_printf(out, "%*s", INDENT, "");
	buf_clean(out, text);
	buf_putc(out, '\n');
}

static void add_clause(char line[LINE_SIZE], const char *label, const char *value)
{
	if (value[0])
		text_append(line, LINE_SIZE, "%s%s%s", line[0] ? ", " : "", label, value);
}

/* `affects` lists both adapters and GPUs. A GPU is listed by its address, which has a colon. */
static void add_affected(char line[LINE_SIZE], const struct finding *finding)
{
	char words[sizeof finding->affects], adapters[sizeof words] = "", gpus[sizeof words] = "";
	char *rest = words, label[16];

	TEXT_SET(words, finding->affects);
	for (const char *word; (word = strsep(&rest, " "));) {
		if (text_equal(word, finding->subject) || text_equal(word, finding->pci) ||
		    (text_equal(word, finding->device) && text_starts(finding->subject, word)))
			continue;
		words_add(strchr(word, ':') ? gpus : adapters, sizeof words, word);
	}
	add_clause(line, "affects ", adapters);
	/* Only an adapter serves a GPU. */
	TEXT_FORMAT(label, "%s GPU%s ", finding->device[0] || adapters[0] ? "serves" : "affects",
		    strchr(gpus, ' ') ? "s" : "");
	add_clause(line, label, gpus);
}

static bool share_a_row(const struct finding *a, const struct finding *b)
{
	return (a->code->flags & CODE_IN_ROWS) && a->code == b->code &&
	       text_equal(a->action, b->action);
}

static void put_finding(struct buf *out, const struct finding *finding, bool colour)
{
	static const char *const colours[] = {FAINT, YELLOW, RED};
	const char *severity = severity_names[finding->severity];
	char line[LINE_SIZE];

	put_painted(out, colour, colours[finding->severity], severity);
	buf_printf(out, "%*s", INDENT - (int)strlen(severity), "");
	TEXT_FORMAT(line, "%s  %s  ", finding->subject, finding->message);
	buf_clean(out, line);
	TEXT_FORMAT(line, "[%s]", finding->code->name);
	put_painted(out, colour, FAINT, line);
	buf_putc(out, '\n');
	if (finding->code->flags & CODE_IN_ROWS)
		return;
	line[0] = '\0';
	add_clause(line, "", text_equal(finding->pci, finding->subject) ? "" : finding->pci);
	add_clause(line, "serial ", finding->serial);
	add_clause(line, "", finding->uuid);
	add_affected(line, finding);
	put_line(out, line);
	line[0] = '\0';
	add_clause(line, "cabled to ", far_end_phrase(&finding->far_end).text);
	add_clause(line, "used by ", finding->jobs);
	add_clause(line, "since ", finding->since ? clock_format(finding->since).text : "");
	add_clause(line, "clears ", finding_clears(finding).text);
	put_line(out, line);
	put_line(out, finding->action);
}

void render_verdict_text(struct buf *out, const char *node, const struct judgement *judgement,
			 bool colour)
{
	static const char *const colours[] = {GREEN, YELLOW, RED, MAGENTA};
	const struct findings *findings = &judgement->findings;

	buf_clean(out, node);
	buf_puts(out, ": ");
	put_painted(out, colour, colours[judgement->verdict], verdict_names[judgement->verdict]);
	buf_putc(out, '\n');
	if (judgement->reason[0]) {
		buf_clean(out, judgement->reason);
		buf_putc(out, '\n');
	}
	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *finding = &findings->items[i];

		if (!i || !share_a_row(finding, finding - 1))
			buf_putc(out, '\n');
		put_finding(out, finding, colour);
		if ((finding->code->flags & CODE_IN_ROWS) &&
		    (i + 1 == findings->count || !share_a_row(finding, finding + 1)))
			put_line(out, finding->action);
	}
}

void render_node_text(struct buf *out, const struct snapshot *snapshot, const struct spec *spec)
{
	const struct node_view view = {snapshot, spec};
	struct buf line = {0};

	FOR_EACH_SOURCE (source)
		if (source->output->table)
			source->output->table(out, &view);
	FOR_EACH_SOURCE (source)
		if (source->output->summary)
			source->output->summary(&line, &view);
	if (line.len)
		buf_printf(out, "\n%s\n", line.data + strlen(", "));
	out->failed |= line.failed;
	buf_free(&line);
}

void render_status_tables(struct buf *out, const json_t *node)
{
	FOR_EACH_SOURCE (source)
		if (source->output->status)
			source->output->status(out, node);
}

void render_top(struct buf *out, const json_t *node)
{
	FOR_EACH_SOURCE (source)
		if (source->output->top)
			source->output->top(out, node);
}
