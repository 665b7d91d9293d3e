/*
 * The webhook cannot see an image's ENV, and a variable that it sets replaces the image's. Training
 * images often set PYTHONPATH, so the webhook only extends one that the pod itself gives. Otherwise
 * it sets PYTHONUSERBASE, where Python finds plugins/torch/usercustomize.py.
 *
 * Nothing is preloaded: a library that the image's libc cannot load would stop every program.
 */
#include "admit/pod_trace.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/text.h"
#include "policy/job_trace.h"

#define TRACE_MOUNT "/opt/ripstop-trace"

static const struct {
	const char *name, *mount;
} volumes[] = {{"ripstop-watch", DEFAULT_WATCH_DIR}, {"ripstop-trace", TRACE_MOUNT}};

/* The last item of the list with that member, since the last one wins in `env`; or NULL. */
static const json_t *find_item(const json_t *list, const char *key, const char *value)
{
	for (size_t i = json_array_size(list); i--;)
		if (text_equal(json_get_text(json_array_get(list, i), key), value))
			return json_array_get(list, i);
	return NULL;
}

static bool is_reference(const json_t *entry)
{
	return json_is_object(json_object_get(entry, "valueFrom"));
}

static const char *own_value(const void *env, const char *name)
{
	const json_t *entry = find_item(env, "name", name);

	return entry ? json_get_text(entry, "value") : NULL;
}

int pod_trace_env(const json_t *container, struct job_env *env)
{
	const json_t *own = json_object_get(container, "env");
	const json_t *path = find_item(own, "name", "PYTHONPATH");
	const struct job_trace job = {TRACE_MOUNT, own_value, own};
	bool has_path = path ? !is_reference(path) : job_env_find(env, "PYTHONPATH") != NULL;
	const struct setting base = {"PYTHONUSERBASE", TRACE_MOUNT, .origin = env->trace.origin};

	if (!job_is_traced(env, &job))
		return 0;
	if (job_env_add_trace(env, &job, NULL) < 0)
		return -1;
	for (size_t i = env->count; i--;) {
		const struct setting *setting = &env->items[i];

		if (setting->extends && (is_reference(find_item(own, "name", setting->name)) ||
					 text_equal(setting->name, "LD_PRELOAD") ||
					 (!has_path && text_equal(setting->name, "PYTHONPATH")))) {
			free(setting->value);
			ARRAY_REMOVE(env->items, env->count, i);
		}
	}
	return has_path || job_env_find(env, base.name) || job_env_set(env, &base, NULL) == 0 ? 1
											      : -1;
}

json_t *pod_trace_mounts(const json_t *container)
{
	const json_t *own = json_object_get(container, "volumeMounts");
	json_t *list = json_array();
	int rc = 0;

	for (size_t i = 0; i < COUNT(volumes); i++) {
		char with_slash[64];

		TEXT_FORMAT(with_slash, "%s/", volumes[i].mount);
		if (!find_item(own, "mountPath", volumes[i].mount) &&
		    !find_item(own, "mountPath", with_slash))
			rc |= json_array_append_new(
				list, json_pack("{s:s, s:s, s:b}", "name", volumes[i].name,
						"mountPath", volumes[i].mount, "readOnly", true));
	}
	return json_unless_failed(list, rc);
}

json_t *pod_trace_volumes(const json_t *spec, const struct host_folders *folders)
{
	const char *paths[] = {folders->watch ? folders->watch : DEFAULT_WATCH_DIR,
			       folders->trace ? folders->trace : DEFAULT_TRACE_DIR};
	json_t *list = json_array();
	int rc = 0;

	/* DirectoryOrCreate lets the pod start on a node that has no agent. */
	for (size_t i = 0; i < COUNT(volumes); i++)
		if (!find_item(json_object_get(spec, "volumes"), "name", volumes[i].name))
			rc |= json_array_append_new(list, json_pack("{s:s, s:{s:s, s:s}}", "name",
								    volumes[i].name, "hostPath",
								    "path", paths[i], "type",
								    "DirectoryOrCreate"));
	return json_unless_failed(list, rc);
}
