#include "base/table.h"

#include <assert.h>

#include "base/text.h"

void table_row(struct table *table, const char *const *cells)
{
	size_t count = 0;

	for (; cells[count]; count++) {
		if (strlist_add(&table->cells, cells[count]) < 0)
			table->failed = true;
		else
			text_clean(table->cells.items[table->cells.count - 1]);
	}
	if (!table->columns)
		table->columns = count;
	assert(count == table->columns && count <= TABLE_MAX_COLUMNS);
}

static int width_of(const char *text)
{
	int width = 0;

	for (; *text; text += text_char_length(text))
		width++;
	return width;
}

/* Returns 0 for a column whose cells are all empty, apart from its heading. */
static int column_width(const struct table *table, size_t column)
{
	bool used = table->cells.count == table->columns;
	int widest = 1;

	for (size_t i = column; i < table->cells.count; i += table->columns) {
		int width = width_of(table->cells.items[i]);

		used |= i != column && width;
		if (width > widest)
			widest = width;
	}
	return used ? widest : 0;
}

static void put_row(const struct table *table, char *const *cells, const int *widths,
		    struct buf *out)
{
	int gap = 0;

	for (size_t column = 0; column < table->columns; column++) {
		const char *cell = cells[column][0] ? cells[column] : "-";
		int padding = widths[column] - width_of(cell);
		bool right = table->right >> column & 1;

		if (!widths[column])
			continue;
		buf_printf(out, "%*s%s", gap + (right ? padding : 0), "", cell);
		gap = 2 + (right ? 0 : padding);
	}
	buf_putc(out, '\n');
}

void table_finish(struct table *table, struct buf *out)
{
	int widths[TABLE_MAX_COLUMNS] = {0};

	if (table->failed) {
		out->failed = true;
	} else {
		for (size_t column = 0; column < table->columns; column++)
			widths[column] = column_width(table, column);
		for (size_t i = 0; i < table->cells.count; i += table->columns)
			put_row(table, table->cells.items + i, widths, out);
	}
	strlist_free(&table->cells);
	*table = (struct table){0};
}
