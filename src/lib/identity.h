/* Which job and rank this process is, by its launcher's variables. Any thread. */
#ifndef RIPSTOP_LIB_IDENTITY_H
#define RIPSTOP_LIB_IDENTITY_H

#include <stdint.h>

/* "" if unknown. */
const char *identity_job(void);
/* -1 if unknown. */
int64_t identity_rank(void);
/* The value of a variable, or -1 unless it is a number from 0 to INT32_MAX. */
int64_t identity_number(const char *name);

#endif
