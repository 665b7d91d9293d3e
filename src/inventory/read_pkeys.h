/* The ports' tables of P_Keys. A read can hang on a sick adapter. Any thread. */
#ifndef RIPSTOP_INVENTORY_READ_PKEYS_H
#define RIPSTOP_INVENTORY_READ_PKEYS_H

#include <stdint.h>

#include "base/error.h"

/*
 * Waits up to `wait` for the key to reach every active InfiniBand port that carries jobs' traffic,
 * or every one with a link if none is active, and returns the index at which they all have it.
 * Otherwise -1, and `why` says what that means for a job; it is left alone on a node without such a
 * port.
 */
int pkeys_await(const char *root, int64_t key, int64_t wait, struct error *why);

#endif
