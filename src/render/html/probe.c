#include "render/html/html.h"
#include "render/html/page.h"

void html_probe(const char *json, const char *plain, struct buf *out)
{
	page_fill(&probe_page, plain, json, out);
}
