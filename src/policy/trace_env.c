#include "policy/trace_env.h"

#include <string.h>

#include "base/array.h"
#include "tracer/tracer.h"

/* Lists, separated by colons, that get a file of the folder or the folder itself in front. */
static const struct search_path {
	const char *name, *file;
} search_paths[] = {
	{"PYTHONPATH", ""}, /* for sitecustomize.py */
	{"LD_PRELOAD", "/libripstop-trace-mpi.so"},
};

static int add_pair(struct strlist *pairs, struct buf *pair)
{
	int result = pair->failed ? -1 : strlist_add(pairs, pair->data);

	buf_free(pair);
	return result;
}

static int add_number(struct strlist *pairs, const char *name, int64_t value)
{
	struct buf pair = {0};

	buf_printf(&pair, "%s=%lld", name, (long long)value);
	return add_pair(pairs, &pair);
}

static bool has_entry(const char *list, const char *entry)
{
	size_t len = strlen(entry);

	for (const char *at = list; (at = strstr(at, entry)); at++)
		if ((at == list || at[-1] == ':') && (!at[len] || at[len] == ':'))
			return true;
	return false;
}

static int add_search_path(const struct trace_request *request, const struct search_path *path,
			   struct strlist *pairs)
{
	const char *own = request->lookup(request->env, path->name);
	size_t value = strlen(path->name) + 1;
	struct buf pair = {0};

	buf_printf(&pair, "%s=%s%s", path->name, request->folder, path->file);
	/* An empty entry would mean the current folder. */
	if (own && own[0] && !pair.failed) {
		if (has_entry(own, pair.data + value))
			pair.len = value;
		else
			buf_putc(&pair, ':');
		buf_puts(&pair, own);
	}
	return add_pair(pairs, &pair);
}

/* NCCL loads one profiler plugin, so the job's own choice stands. */
static int add_nccl_plugin(const struct trace_request *request, struct strlist *pairs)
{
	const char *own = request->lookup(request->env, "NCCL_PROFILER_PLUGIN");
	struct buf pair = {0};

	if (own && own[0])
		return 0;
	buf_printf(&pair, "NCCL_PROFILER_PLUGIN=%s/libripstop-trace-nccl.so", request->folder);
	return add_pair(pairs, &pair);
}

int trace_env_make(const struct trace_request *request, struct strlist *pairs, struct error *err)
{
	if (strpbrk(request->folder, ": "))
		return error_set(err,
				 "a search path cannot hold '%.200s'; install Ripstop in a "
				 "folder without a colon or a space",
				 request->folder);
	if (add_number(pairs, TRACE_ENV, 1) < 0 ||
	    add_number(pairs, TRACE_ENV_PERIOD, request->period) < 0 ||
	    add_number(pairs, TRACE_ENV_REPORT_ONLY, request->report_only) < 0)
		return error_no_memory(err);
	for (size_t i = 0; i < COUNT(search_paths); i++)
		if (add_search_path(request, &search_paths[i], pairs) < 0)
			return error_no_memory(err);
	return add_nccl_plugin(request, pairs) < 0 ? error_no_memory(err) : 0;
}
