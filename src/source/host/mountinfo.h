/* Parses /proc/PID/mountinfo, which proc(5) describes, one line at a time. Any thread. */
#ifndef RIPSTOP_SOURCE_HOST_MOUNTINFO_H
#define RIPSTOP_SOURCE_HOST_MOUNTINFO_H

#include "source/host/mounts.h"

/* Changes `line`. Returns false if it is malformed, or if its mount point is too long to name. */
bool mountinfo_parse(char *line, struct mount *mount);
/*
 * Adds the mount to the reading if the spec names it, or if `others` is set and jobs may use it.
 * It replaces an earlier one at the same place. Returns 1 if it was added, and -1 without memory.
 */
int mountinfo_keep(struct mounts_reading *reading, const struct mount *mount, bool others);

#endif
