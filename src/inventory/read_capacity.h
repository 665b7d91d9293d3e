/*
 * What a node has, from files that involve no driver, so that nothing here can hang. It needs
 * no `struct node`, and suits the start of every job step. Any thread.
 */
#ifndef RIPSTOP_INVENTORY_READ_CAPACITY_H
#define RIPSTOP_INVENTORY_READ_CAPACITY_H

#include "model/snapshot.h"

/* `root` is NULL for "/". Each of these two is positive, or -1. */
int64_t capacity_memory(const char *root, struct error *err);
int64_t capacity_cpus(const char *root, struct error *err);

/* Adds the devices and their ports, with nothing known but their names. */
int capacity_ports(const char *root, struct snapshot *snapshot, struct error *err);

#endif
