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

int64_t identity_number(const char *name)
{
	const char *text = getenv(name);
	long long number;
	char *end;

	if (!text)
		return -1;
	number = strtoll(text, &end, 10);
	return end == text || *end || number < 0 || number > INT32_MAX ? -1 : number;
}

/* The innermost launcher gives the rank: all ranks of one torchrun share a SLURM_PROCID. */
int64_t identity_rank(void)
{
	static const char *const names[] = {"PMIX_RANK", "PMI_RANK", "SLURM_PROCID", "RANK", NULL};
	int64_t rank = identity_number("RIPSTOP_RANK");

	if (rank < 0 && getenv("TORCHELASTIC_RUN_ID"))
		rank = identity_number("RANK");
	for (const char *const *name = names; rank < 0 && *name; name++)
		rank = identity_number(*name);
	return rank;
}
