/*
 * What enforcement knows of a fault from its cause alone. A cause is a finding's code and subject,
 * as in "rate_low mlx5_4:1", and is all that a scheduler keeps of the fault. Any thread.
 */
#ifndef RIPSTOP_ENFORCE_CAUSE_H
#define RIPSTOP_ENFORCE_CAUSE_H

#include <stdbool.h>

#include "model/code.h"

#define CAUSE_SIZE 160

/*
 * Whether the cause's code has the flag. `cause` may be a bare code, and more text may follow it.
 */
bool cause_is(const char *cause, enum code_flag flag);
/*
 * Whether `ripstop clear CODE [SUBJECT]` means this cause. As for a finding, the subject may also
 * be the port's device, or one of the words in `aliases`.
 */
bool cause_matches(const char *cause, const char *aliases, const char *code, const char *subject);

#endif
