#include "lease/prolog.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "lease/note.h"

/* Polling an empty pool is cheap. After a failure, the hook or OpenSM gets a longer pause. */
#define POLL_EMPTY SECOND
#define POLL_FAULT (5 * SECOND)

static int publish(const struct slurm_job *job, const struct lease *lease, enum key_kind kind,
		   struct error *err)
{
	struct buf note = {0};
	int rc;

	note_format(lease, kind, geteuid(), &note);
	rc = note.failed ? error_no_memory(err) : note_write(job, note.data, err);
	buf_free(&note);
	return rc;
}

static int attempt(const struct lease_config *config, const struct slurm_job *job, lease_warn *warn,
		   struct error *err)
{
	struct job_run_name owner = job_run_name(job->run);
	struct lease_request request = {owner.text, (size_t)config->slurm.count, job->nodes,
					job->uid};
	struct lease_manager *manager = lease_manager_create(config, NULL, warn, err);
	struct lease lease = {0};
	int rc = manager ? lease_manager_acquire(manager, &request, clock_wall(), &lease, err) : -1;

	if (rc == 0)
		rc = publish(job, &lease, config->pool.kind, err);
	lease_free(&lease);
	lease_manager_destroy(manager);
	return rc;
}

/* Slurm discards the output of PrologSlurmctld, so the reason goes into the job's note. */
static void explain_in_note(const struct slurm_job *job, const char *what, int64_t wait,
			    const struct error *why, lease_warn *warn)
{
	char note[sizeof why->text + 64];

	TEXT_FORMAT(note, "%s %s: %s", what, units_format_duration(wait).text, why->text);
	text_clean(note);
	warn("job %s: %s", job->name, note);
	note_write(job, note, NULL);
}

int prolog_run(const struct lease_config *config, const struct slurm_job *job, lease_warn *warn,
	       struct error *err)
{
	int64_t wait = config->slurm.wait, deadline = clock_mono() + wait, left;
	int rc, explained = 0;

	/* The components of a heterogeneous job communicate, so they share the leader's lease. */
	if (job->leader)
		return 0;
	while ((rc = attempt(config, job, warn, err)) && (left = deadline - clock_mono()) > 0) {
		if (explained != rc)
			explain_in_note(job, "waiting for a key, for up to", wait, err, warn);
		explained = rc;
		usleep((useconds_t)MIN(left, rc < 0 ? POLL_FAULT : POLL_EMPTY) * 1000);
	}
	if (rc)
		explain_in_note(job, "no key after", wait, err, warn);
	return rc;
}

/* On a requeue, Slurm may count the restart before it runs the epilog of the run that ended. */
int epilog_run(struct lease_manager *manager, const struct slurm_job *job, struct error *err)
{
	struct job_run run = job->run;

	for (int i = 0; i < 2 && run.restarts >= 0; i++, run.restarts--)
		if (lease_manager_release(manager, job_run_name(run).text, NULL, clock_wall(),
					  err) < 0)
			return -1;
	return 0;
}
