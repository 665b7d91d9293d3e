/*
 * Keeps a write that was meant as a dry run from taking effect. Some routes honour the query
 * parameter dry_run. Every other way to ask for one is refused. The loop's thread.
 */
#ifndef RIPSTOP_AGENT_DRY_RUN_H
#define RIPSTOP_AGENT_DRY_RUN_H

#include "http/server.h"

#define DRY_RUN_PARAMETER "dry_run"

/* Fails if the request asks for a dry run in a way that its route would overlook. */
int dry_run_check(const struct http_request *request, bool route_has_dry_run, struct error *err);

#endif
