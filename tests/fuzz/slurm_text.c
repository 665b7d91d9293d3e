#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "slurm/epilog.h"
#include "slurm/parse.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void as_job(char *text)
{
	const struct stall stall = {.what = "watch w"};
	struct job job = {0};
	struct buf note = {0};
	struct error err;

	if (slurm_parse_job(text, "7", "n1", &job, &err) == 1) {
		stall_decide(&stall, &job, &err);
		stall_noted_by(&job, "n1");
		stall_write_note(&note, &stall, &job, STALL_REQUEUE, "n1");
	}
	buf_free(&note);
	buf_free(&job.comment);
}

static void as_log(const char *text)
{
	char path[64];

	slurm_log_path(text, "n1", path, sizeof(path));
	slurm_line_is_failed_epilog(text, 0);
}

/* The operator's reason for a maintenance must never be parsed as a tag or a fault. */
static void as_reason(const char *text)
{
	struct reason reason = reason_parse(text);

	cause_matches(reason.fault, text, "link_flap", "mlx5_0");
	reason = (struct reason){.maintenance = true};
	TEXT_SET(reason.words, text);
	reason = reason_parse(mark_from_reason(&reason).reason);
	if (!reason.maintenance || *reason.fault || reason.broken || reason.bouncing ||
	    reason.booting)
		abort();
}

/* The first byte chooses the parser. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = size ? strndup((const char *)data + 1, size - 1) : NULL;
	struct census census = {0};
	struct node_state node_state;
	struct error err;

	if (text && data[0] == 'n')
		slurm_parse_node(text, &node_state);
	else if (text && data[0] == 's')
		slurm_parse_shown_node(text, &node_state, &err);
	else if (text && data[0] == 'l')
		as_log(text);
	else if (text && data[0] == 'r')
		as_reason(text);
	else if (text && data[0] == 'c')
		slurm_parse_census(text, "n1", &census, &err);
	else if (text)
		as_job(text);
	census_free(&census);
	free(text);
	return 0;
}
