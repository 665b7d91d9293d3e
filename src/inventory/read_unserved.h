/*
 * Network functions that show no RDMA device, and why. It sends no command to a device. Any thread.
 */
#ifndef RIPSTOP_INVENTORY_READ_UNSERVED_H
#define RIPSTOP_INVENTORY_READ_UNSERVED_H

#include "reader/tree.h"

bool unserved_class_fits(int64_t class);
/*
 * Fills in `function` from its folder. Returns false if there is nothing to report: it is an
 * ordinary network card, or someone has chosen to use it without RDMA. `before` is what was known
 * of it until now, or NULL.
 */
bool unserved_read(struct folder *folder, const struct unserved *before, struct unserved *function);

#endif
