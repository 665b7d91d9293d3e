/*
 * Finds an instruction's line in the co_linetable of a Python code object. The table may be
 * garbage. Both functions return the line's distance from the code's first. Pure; any thread.
 */
#ifndef RIPSTOP_PLUGINS_TORCH_LINES_H
#define RIPSTOP_PLUGINS_TORCH_LINES_H

#include <stddef.h>
#include <stdint.h>

/* `instruction` counts words of two bytes. */
int64_t lines_find_3_10(const uint8_t *table, size_t size, int64_t instruction);
/* For Python 3.11 and later. */
int64_t lines_find(const uint8_t *table, size_t size, int64_t instruction);

#endif
