#include "admit/patch.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

static const char *const known_gpu_resources[] = {
	"nvidia.com/gpu",    "nvidia.com/gpu.shared",	     "nvidia.com/mig-*",    "amd.com/gpu",
	"nvidia.com/gpumem", "nvidia.com/gpumem-percentage", "nvidia.com/gpucores",
};

struct container {
	const json_t *json;
	const json_t *env;
	char path[64]; /* of its env */
	bool added;
};

static PRINTF_LIKE(2, 3) void warn(struct patch *patch, const char *format, ...)
{
	char text[256] = "ripstop: "; /* the API server may cut a longer one */
	size_t used = strlen(text);
	va_list args;

	if (patch->warning_count == PATCH_MAX_WARNINGS)
		return;
	va_start(args, format);
	vsnprintf(text + used, sizeof text - used, format, args);
	va_end(args);
	text_clean(text);
	if (patch->warning_count++)
		buf_putc(&patch->warnings, ',');
	buf_json_string(&patch->warnings, text);
}

static bool is_gpu(const char *resource, const struct strlist *more)
{
	for (size_t i = 0; i < COUNT(known_gpu_resources); i++)
		if (text_glob(known_gpu_resources[i], resource))
			return true;
	for (size_t i = 0; i < more->count; i++)
		if (text_glob(more->items[i], resource))
			return true;
	return false;
}

/* True for "3k", "500m" and "1e3"; false for "0", "0Gi" and "0e3". */
static bool is_positive(const json_t *quantity)
{
	const char *text = json_string_value(quantity);

	if (!text)
		return json_number_value(quantity) > 0;
	text += strspn(text, "+0.");
	return *text >= '1' && *text <= '9';
}

static bool lists_gpu(json_t *resources, const struct strlist *more)
{
	const char *name;
	json_t *quantity;

	json_object_foreach (resources, name, quantity)
		if (is_gpu(name, more) && is_positive(quantity))
			return true;
	return false;
}

static bool asks_for_gpu(const json_t *container, const struct strlist *more)
{
	const json_t *resources = json_object_get(container, "resources");

	return lists_gpu(json_object_get(resources, "limits"), more) ||
	       lists_gpu(json_object_get(resources, "requests"), more);
}

/* The kubelet turns "$(NAME)" into that variable and "$$" into "$", and leaves any other '$'. */
static void escape(const char *value, struct buf *out)
{
	for (; *value; value++) {
		if (value[0] == '$' && (value[1] == '$' || value[1] == '('))
			buf_putc(out, '$');
		buf_putc(out, *value);
	}
}

static void begin_operation(struct patch *patch, const char *op, const char *path,
			    const char *place)
{
	buf_printf(&patch->operations, "%c{\"op\":\"%s\",\"path\":\"%s%s\",\"value\":",
		   patch->operations.len ? ',' : '[', op, path, place);
}

static void put_entry(struct buf *out, const char *name, const char *value)
{
	buf_printf(out, "{\"name\":\"%s\",\"value\":", name);
	buf_json_string(out, value);
	buf_putc(out, '}');
}

/* A new list is one operation, since the API server's work grows with their number. */
static void add_entry(struct patch *patch, struct container *container, const char *name,
		      const char *value)
{
	bool has_list = json_is_array(container->env);

	if (has_list || !container->added)
		begin_operation(patch, "add", container->path, has_list ? "/-" : "");
	if (!has_list)
		buf_putc(&patch->operations, container->added ? ',' : '[');
	put_entry(&patch->operations, name, value);
	if (has_list)
		buf_putc(&patch->operations, '}');
	container->added = true;
}

static void replace_entry(struct patch *patch, const struct container *container, size_t index,
			  const char *name, const char *value)
{
	char place[32];

	TEXT_FORMAT(place, "/%zu", index);
	begin_operation(patch, "replace", container->path, place);
	put_entry(&patch->operations, name, value);
	buf_putc(&patch->operations, '}');
}

/* The API server drops an empty "value". */
static bool entry_holds(const json_t *entry, const char *value)
{
	return !json_is_object(json_object_get(entry, "valueFrom")) &&
	       json_string_length(json_object_get(entry, "value")) == strlen(value) &&
	       text_equal(json_get_text(entry, "value"), value);
}

/* Returns whether the container has the variable. A name may repeat, so all are replaced. */
static bool replace_existing(struct patch *patch, const struct container *container,
			     const struct setting *setting, const char *value)
{
	bool found = false;

	for (size_t i = 0; i < json_array_size(container->env); i++) {
		const json_t *entry = json_array_get(container->env, i);

		if (!text_equal(json_get_text(entry, "name"), setting->name))
			continue;
		found = true;
		if (setting->force && !entry_holds(entry, value) &&
		    patch->operations.len <= PATCH_LIMIT)
			replace_entry(patch, container, i, setting->name, value);
	}
	return found;
}

static void patch_container(struct patch *patch, struct container *container,
			    const struct job_env *env)
{
	bool has_env_from = json_array_size(json_object_get(container->json, "envFrom")) > 0;
	struct buf value = {0};
	char left_out[128] = "";

	for (size_t i = 0; i < env->count && patch->operations.len <= PATCH_LIMIT; i++) {
		const struct setting *setting = &env->items[i];

		buf_reset(&value);
		if (setting->extends) /* the pod's own part may refer to $(OTHER) */
			buf_puts(&value, setting->value);
		else
			escape(setting->value, &value);
		patch->operations.failed |= value.failed;
		if (replace_existing(patch, container, setting, buf_text(&value)))
			continue;
		/* envFrom is very unlikely to hold the variables of tracing. */
		if (has_env_from && !setting->force && setting->origin != env->trace.origin)
			TEXT_APPEND(left_out, "%s%s", left_out[0] ? ", " : "", setting->name);
		else
			add_entry(patch, container, setting->name, buf_text(&value));
	}
	if (container->added && !json_is_array(container->env))
		buf_puts(&patch->operations, "]}");
	if (left_out[0])
		warn(patch,
		     "container %.63s has envFrom, which may hold its own values; not set: %s",
		     json_get_text(container->json, "name"), left_out);
	buf_free(&value);
}

static bool is_list_or_absent(const json_t *value)
{
	return json_is_array(value) || !value || json_is_null(value);
}

/* Appends `items`, whose reference it takes, to the list `old` at `path`. That may be absent. */
static void append_items(struct patch *patch, const char *path, const json_t *old, json_t *items)
{
	size_t count = json_is_array(old) ? json_array_size(items) : json_array_size(items) > 0;

	patch->operations.failed |= !items;
	for (size_t i = 0; i < count; i++) {
		begin_operation(patch, "add", path, json_is_array(old) ? "/-" : "");
		buf_json(&patch->operations, json_is_array(old) ? json_array_get(items, i) : items);
		buf_putc(&patch->operations, '}');
	}
	json_decref(items);
}

/* The variables of tracing depend on the container's own, so it gets a copy of `env`. */
static void patch_traced(struct patch *patch, struct container *container, size_t index,
			 const struct job_env *env)
{
	const json_t *mounts = json_object_get(container->json, "volumeMounts");
	struct job_env own = {.trace = env->trace};
	char path[64];
	int rc = 0;

	for (size_t i = 0; i < env->count; i++)
		rc |= job_env_set(&own, &env->items[i], NULL);
	if (rc == 0 && is_list_or_absent(mounts))
		rc = pod_trace_env(container->json, &own);
	patch->operations.failed |= rc < 0;
	patch_container(patch, container, &own);
	if (rc > 0) {
		TEXT_FORMAT(path, "/spec/containers/%zu/volumeMounts", index);
		append_items(patch, path, mounts, pod_trace_mounts(container->json));
		patch->is_traced = true;
	}
	job_env_free(&own);
}

/* Returns whether any of the containers asks for a GPU. */
static bool patch_list(struct patch *patch, const json_t *spec, const char *key,
		       const struct job_env *env, const struct strlist *gpu_resources)
{
	const json_t *list = json_object_get(spec, key);
	bool may_trace = env->trace.on && text_equal(key, "containers") &&
			 is_list_or_absent(json_object_get(spec, "volumes"));
	bool has_gpu = false;

	for (size_t i = 0; i < json_array_size(list); i++) {
		struct container container = {.json = json_array_get(list, i)};

		if (!asks_for_gpu(container.json, gpu_resources))
			continue;
		has_gpu = true;
		container.env = json_object_get(container.json, "env");
		TEXT_FORMAT(container.path, "/spec/%s/%zu/env", key, i);
		if (!is_list_or_absent(container.env))
			warn(patch, "the env of container %.63s is not a list; nothing is set",
			     json_get_text(container.json, "name"));
		else if (may_trace)
			patch_traced(patch, &container, i, env);
		else
			patch_container(patch, &container, env);
	}
	return has_gpu;
}

/* A toleration that names Ripstop's taint is deliberate, as for a pod that diagnoses the node. */
static bool tolerates_every_taint(const json_t *tolerations)
{
	for (size_t i = 0; i < json_array_size(tolerations); i++) {
		const json_t *toleration = json_array_get(tolerations, i);
		const char *effect = json_get_text(toleration, "effect");

		if (!json_get_text(toleration, "key")[0] &&
		    text_equal(json_get_text(toleration, "operator"), "Exists") &&
		    (!effect[0] || text_equal(effect, "NoSchedule")))
			return true;
	}
	return false;
}

void patch_pod(struct patch *patch, const json_t *pod, const struct job_env *env,
	       const struct strlist *gpu_resources, const struct host_folders *folders)
{
	const json_t *spec = json_object_get(pod, "spec");
	bool has_gpu;

	if (!json_is_array(json_object_get(spec, "containers")))
		warn(patch, "the pod has no list of containers");
	has_gpu = patch_list(patch, spec, "initContainers", env, gpu_resources);
	has_gpu |= patch_list(patch, spec, "containers", env, gpu_resources);
	if (patch->is_traced)
		append_items(patch, "/spec/volumes", json_object_get(spec, "volumes"),
			     pod_trace_volumes(spec, folders));
	if (patch->operations.len > PATCH_LIMIT) {
		patch_free(patch);
		warn(patch, "the job policy would add more than %zu KiB to the pod; nothing is set",
		     PATCH_LIMIT >> 10);
	} else if (patch->operations.len) {
		buf_putc(&patch->operations, ']');
	}
	if (has_gpu && tolerates_every_taint(json_object_get(spec, "tolerations")))
		warn(patch,
		     "this GPU pod tolerates every taint, ripstop/unfit too, so it can land on an unfit node; give each toleration a key");
}

void patch_free(struct patch *patch)
{
	buf_free(&patch->operations);
	buf_free(&patch->warnings);
	patch->warning_count = 0;
}
