#include "spec/learn.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/text.h"
#include "source/source.h"
#include "spec/layers.h"
#include "spec/values.h"

/* The lines of one top-level map, or one line of the top level if `parent` is NULL. */
struct learnt_block {
	const char *parent;
	struct buf lines;
};

/* Only ASCII is written, because YAML also ends a line at some other characters. */
static void write_line(struct buf *out, const char *prefix, const char *text)
{
	buf_puts(out, prefix);
	for (; *text; text++)
		buf_add(out, *text >= ' ' && *text <= '~' ? text : "?", 1);
	buf_putc(out, '\n');
}

/* Starts a new block unless the map has one. NULL without memory. */
static struct learnt_block *block_for(struct learner *learner, const char *parent)
{
	struct learnt_block *block;

	for (size_t i = 0; parent && i < learner->block_count; i++)
		if (learner->blocks[i].parent && text_equal(learner->blocks[i].parent, parent))
			return &learner->blocks[i];
	if (!(block = ARRAY_PUSH(learner->blocks, learner->block_count)))
		return NULL;
	block->parent = parent;
	if (parent)
		buf_printf(&block->lines, "%s:\n", parent);
	return block;
}

void learn_write(struct learner *learner, const char *parent, const char *format, ...)
{
	struct learnt_block *block = block_for(learner, parent);
	va_list args;
	char *line;

	va_start(args, format);
	if (block && vasprintf(&line, format, args) >= 0) {
		write_line(&block->lines, parent ? "  " : "", line);
		free(line);
	} else {
		learner->failed = true;
	}
	va_end(args);
}

void learn_warn(struct learner *learner, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof text, format, args);
	va_end(args);
	text_clean(text);
	learner->failed |= strlist_add(learner->warnings, text) < 0;
}

static void warn_of_findings(struct learner *learner)
{
	for (size_t i = 0; i < learner->findings->count; i++) {
		const struct finding *finding = &learner->findings->items[i];

		if (finding->severity > SEVERITY_INFO || finding->code->flags & CODE_HIDES_PART)
			learn_warn(learner, "%s %s (%s)", finding->subject, finding->message,
				   finding->code->name);
	}
	if (learner->snapshot->needs_root)
		learn_warn(learner, "MaxReadReq, ATS and ACS need root to be read; learn as root "
				    "to have them in the spec");
}

static void write_heading(const struct learner *learner, struct buf *out)
{
	const struct snapshot *snapshot = learner->snapshot;

	write_line(out, "# Learnt from ", snapshot->hostname[0] ? snapshot->hostname : "a node");
	buf_puts(out, "# Read it, then save it as " SPEC_FILE "; see ripstop-spec(5).\n");
	for (size_t i = 0; i < learner->warnings->count; i++)
		write_line(out, "# WARNING: ", learner->warnings->items[i]);
	buf_puts(out, "version: 1\n");
	if (snapshot->product[0]) {
		buf_puts(out, "# match: {product: ");
		spec_write_text(snapshot->product, out);
		buf_puts(out, "}  # for a fleet with several kinds of node\n");
	}
}

int spec_learn(const struct snapshot *snapshot, const struct findings *findings, struct buf *out,
	       struct strlist *warnings, struct error *err)
{
	struct learner learner = {snapshot, findings, .warnings = warnings};

	if (snapshot->unreadable[0])
		return error_set(err, "nothing can be learnt: %s", snapshot->unreadable);
	warn_of_findings(&learner);
	/* The sources run first, because the heading lists their warnings. */
	FOR_EACH_SOURCE (source)
		if (source->output->learn)
			source->output->learn(&learner);
	write_heading(&learner, out);
	for (size_t i = 0; i < learner.block_count; i++) {
		buf_puts(out, buf_text(&learner.blocks[i].lines));
		learner.failed |= learner.blocks[i].lines.failed;
		buf_free(&learner.blocks[i].lines);
	}
	free(learner.blocks);
	return learner.failed || out->failed ? error_no_memory(err) : 0;
}
