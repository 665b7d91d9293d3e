/* Finds the programs that are installed beside this one. Any thread. */
#ifndef RIPSTOP_CMD_RIPSTOP_SIBLING_H
#define RIPSTOP_CMD_RIPSTOP_SIBLING_H

#include <limits.h>

/* Gives the path of ripstop-NAME, or its bare name if this program's own path is not known. */
void sibling_path(const char *name, char path[PATH_MAX]);

#endif
