/* Each page has its own object file, so that a program links only the pages that it writes. */
#include "render/html/html.h"
#include "render/html/page.h"

void html_check(const char *json, const char *plain, struct buf *out)
{
	page_fill(&check_page, plain, json, out);
}
