/* What a rank says of itself in words: its GPU, its stacks and its exception. */
#include "tracer/private.h"

void tracer_set_gpu(const char *gpu)
{
	int saved;
	struct segment *segment = tracer_lock(&saved);

	if (!segment)
		return;
	TRACER_COPY(segment->header.gpu, gpu);
	tracer_unlock(saved);
}

static void add_version(struct segment_versions *versions, char *places, size_t size,
			const char *text)
{
	uint64_t next = versions->count + 1;

	tracer_copy(places + next % 2 * size, size, text);
	versions->written_ns[next % 2] = tracer_now();
	versions->count = next;
}

void tracer_set_stacks(const char *text)
{
	int saved;
	struct segment *segment = tracer_lock(&saved);

	if (!segment)
		return;
	add_version(&segment->header.stacks, (char *)segment->stacks, SEGMENT_STACKS_SIZE, text);
	tracer_unlock(saved);
}

void tracer_set_exception(const char *text)
{
	int saved;
	struct segment *segment = tracer_lock(&saved);

	if (!segment)
		return;
	add_version(&segment->header.exception, (char *)segment->exception, SEGMENT_EXCEPTION_SIZE,
		    text);
	tracer_unlock(saved);
}
