/* Asks NVML about GPUs. Only for a helper process, since any call can hang or crash. Any thread. */
#ifndef RIPSTOP_SOURCE_GPU_READ_NVML_H
#define RIPSTOP_SOURCE_GPU_READ_NVML_H

#include "base/error.h"
#include "source/gpu/gpu.h"
#include "source/gpu/nvml_api.h"

/* The library's functions. One that it lacks is NULL. */
struct nvml {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member */
#define NVML_MEMBER(name, parameters) int(*name) parameters;
	NVML_FUNCTIONS(NVML_MEMBER)
#undef NVML_MEMBER
};

#define NVML_CALL(nvml, name, ...) \
	((nvml)->name ? (nvml)->name(__VA_ARGS__) : NVML_ERROR_FUNCTION_NOT_FOUND)

/* One GPU that is being asked, by one thread. */
struct query {
	const struct nvml *nvml;
	struct nvml_device *device;
	struct gpu *gpu;
};

/* Calls a function on the query's GPU. The result is that of query_status. */
#define QUERY(query, name, ...) \
	query_status((query), #name, NVML_CALL((query)->nvml, name, (query)->device, __VA_ARGS__))

/* Turns a return code into 0, UNSUPPORTED or UNKNOWN, and notes a failure in the GPU. */
int query_status(const struct query *query, const char *call, int code);
/* The value if `status` is 0, and otherwise the status. */
int64_t query_value(int status, unsigned long long value);
/* Sets each `*values[i]` from the field whose id and scope are in `fields[i]`, in one call. */
void query_fields(const struct query *query, struct nvml_field *fields, int64_t *const *values,
		  size_t count);

/* What names the GPU. It is asked first, so that it is known if a later call hangs. */
void query_identity(const struct query *query);
void query_health(const struct query *query);
/* Needs the `nvlink_count` that query_health sets. */
void query_nvlinks(const struct query *query);
void query_fabric(const struct query *query);

/* Says what a return code means, in NVML's own words where there are some. */
struct nvml_error_text {
	char text[80];
};
struct nvml_error_text nvml_error_text(int code);

/* Copies a name that NVML wrote. Without a terminator it is unknown, and so empty. */
void nvml_copy_text(char text[GPU_TEXT_SIZE], const char raw[GPU_TEXT_SIZE]);

#endif
