/* The modules behind part.h. Only agent.c and part_api.c include this. The loop's thread. */
#ifndef RIPSTOP_AGENT_PART_API_H
#define RIPSTOP_AGENT_PART_API_H

#include "agent/api.h"
#include "agent/bodies.h"

struct agent {
	struct event_base *loop;
	const char *socket;
	struct offload *offload;
	struct node *node;
	struct recorder *recorder;
	struct judging *judging;
	struct maintenance *maintenance;
	struct api *api;
	struct bodies *bodies;
	struct parts *parts;
	struct specs *specs;
	const struct config *config;
};

#endif
