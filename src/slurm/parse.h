/* Parses what Slurm's commands print. A text that is not const is modified in place. Any thread. */
#ifndef RIPSTOP_SLURM_PARSE_H
#define RIPSTOP_SLURM_PARSE_H

#include "enforce/scheduler.h"
#include "enforce/stall.h"

#define SLURM_MAX_NODES 1000000

/* Free text comes last in each format, so that a '|' in it cannot shift the other fields. */
#define SLURM_NODE_FORMAT "--Format=TimeStamp:|,StateComplete:|,NodeList:|,Reason:"
#define SLURM_JOB_FORMAT                                                                     \
	"--Format=JobID:|,JobArrayID:|,UserID:|,RestartCnt:|,StartTime:|,State:|,Requeue:|," \
	"BatchFlag:|,NodeList:|,admin_comment:"

/*
 * Slurm dates a drain by its latest reason. So a reason that replaces an older one ends with this,
 * the time at which the node went out, and ")".
 */
#define SLURM_REASON_SINCE " (out since "

/* Seconds since the epoch as milliseconds; 0 for "Unknown" and the like. */
int64_t slurm_parse_time(const char *text);
/* Splits the line at '|'. The last field takes the rest. False if there are too few. */
bool slurm_split(char *line, char **fields, size_t count);

/* Copies a value from `scontrol show config`, and leaves the text whole. False if there is none. */
bool slurm_parse_setting(const char *config, const char *name, char *value, size_t size);
/* Parses sinfo's output for one node. Returns 1, or 0 if it is not listed. `text` may be NULL. */
int slurm_parse_node(char *text, struct node_state *node_state);
/* Parses the output of `scontrol show node NAME`. */
int slurm_parse_shown_node(char *text, struct node_state *node_state, struct error *err);
/* Parses sinfo's output for many nodes. Returns 1, or 0 if `node` is not among them. */
int slurm_parse_census(char *text, const char *node, struct census *census, struct error *err);
/* Parses squeue's output for this job, as seen from `node`. Returns 1, or 0 if it is not listed. */
int slurm_parse_job(char *text, const char *id, const char *node, struct job *job,
		    struct error *err);

#endif
