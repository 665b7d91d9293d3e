#include "lib/identity.h"

#include <stdlib.h>
#include <string.h>

/* The outermost launcher names the job, because that is the name which the scheduler knows. */
const char *identity_job(void)
{
	static const char *const names[] = {"RIPSTOP_JOB", "SLURM_JOB_ID", "PMIX_NAMESPACE", NULL};
	const char *job;

	for (const char *const *name = names; *name; name++)
		if ((job = getenv(*name)) && job[0])
			return job;
	job = getenv("TORCHELASTIC_RUN_ID");
	/* torchrun sets "none" if it has no id */
	return job && strcmp(job, "none") != 0 ? job : "";
}

static int64_t rank_in(const char *name)
{
	const char *text = getenv(name);
	long long rank;
	char *end;

	if (!text)
		return -1;
	rank = strtoll(text, &end, 10);
	return end == text || *end || rank < 0 || rank > INT32_MAX ? -1 : rank;
}

/* The innermost launcher gives the rank: all ranks of one torchrun share a SLURM_PROCID. */
int64_t identity_rank(void)
{
	static const char *const names[] = {"PMIX_RANK", "PMI_RANK", "SLURM_PROCID", "RANK", NULL};
	int64_t rank = rank_in("RIPSTOP_RANK");

	if (rank < 0 && getenv("TORCHELASTIC_RUN_ID"))
		rank = rank_in("RANK");
	for (const char *const *name = names; rank < 0 && *name; name++)
		rank = rank_in(*name);
	return rank;
}
