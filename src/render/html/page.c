#include "render/html/page.h"

#include <string.h>

static void put_text(struct buf *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("<>&", *text))
			buf_printf(out, "&#%d;", *text);
		else
			buf_putc(out, *text);
	}
}

/*
 * Escapes '<', the only character that can end a script element or change how it is parsed. In JSON
 * it occurs only inside strings.
 */
static void put_data(struct buf *out, const char *json)
{
	for (const char *mark; (mark = strchr(json, '<')); json = mark + 1) {
		buf_add(out, json, (size_t)(mark - json));
		buf_puts(out, "\\u003c");
	}
	buf_puts(out, json);
}

void page_fill(const struct page *page, const char *plain, const char *json, struct buf *out)
{
	buf_puts(out, page->before_plain);
	put_text(out, plain);
	buf_puts(out, page->before_data);
	put_data(out, json);
	buf_puts(out, page->rest);
}
