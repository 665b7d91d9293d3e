/* Makes a spec from the text of an nhc.conf, and runs nothing from it. Pure. Any thread. */
#ifndef RIPSTOP_NHC_IMPORT_H
#define RIPSTOP_NHC_IMPORT_H

#include "base/strlist.h"

#define NHC_CHECK_PROGRAM "/usr/share/ripstop/checks/check-nhc"

enum { NHC_FILE_LIMIT = 1 << 20 };

/*
 * Appends the spec to `out`, and a line to `warnings` for each check that the spec does not cover
 * in full. The spec repeats those checks in a comment. `name` is for messages.
 */
int nhc_import(const char *text, size_t len, const char *name, struct buf *out,
	       struct strlist *warnings, struct error *err);

#endif
