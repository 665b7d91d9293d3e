/*
 * A mount point may hold any byte but NUL. Its name, as used in specs, findings and metrics, is
 * printable UTF-8: a backslash, a control character or an invalid byte is written in octal, as in
 * fstab. So a newline is \012, and two mount points never share a name. Any thread.
 */
#ifndef RIPSTOP_SOURCE_HOST_MOUNT_NAME_H
#define RIPSTOP_SOURCE_HOST_MOUNT_NAME_H

#include "model/snapshot.h"

/* Returns false if the name does not fit. */
bool mount_name_from_path(char name[SUBJECT_SIZE], const char *path);
/* Turns a name, or a field of mountinfo, into the bytes that it stands for. */
void mount_unescape(char *text);
/* Whether `name` lies inside `folder`. "/" is not counted as a folder. */
bool mount_name_is_below(const char *name, const char *folder);

#endif
