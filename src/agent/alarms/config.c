#include "agent/alarms/config.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define MAX_RECEIVERS 16

static bool is_label_name(const char *name)
{
	static const char allowed[] =
		"0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

	return name[0] > '9' && !name[strspn(name, allowed)] && !text_starts(name, "__");
}

static int read_labels(struct alarms_config *config, const struct yaml *map, struct error *err)
{
	if (yaml_map(map, NULL, err) < 0)
		return -1;
	if (!(config->labels = json_object()))
		return error_no_memory(err);
	for (size_t i = 0; map && i < map->count; i++) {
		const struct yaml *label = map->items[i];
		const char *value = "";

		if (!is_label_name(label->key))
			return yaml_error(label, err,
					  "expected a label's name: a letter, then letters, digits "
					  "and _");
		if (yaml_string(label, &value, err) < 0)
			return -1;
		if (value[0] &&
		    json_object_set_new(config->labels, label->key, json_text(value)) < 0)
			return error_no_memory(err);
	}
	return 0;
}

static int read_receivers(struct alarms_config *config, const struct yaml *list, struct error *err)
{
	size_t count = yaml_count(list);

	if (count > MAX_RECEIVERS)
		return yaml_error(list, err, "expected at most %d receivers, not %zu",
				  MAX_RECEIVERS, count);
	if (count && !(config->receivers = calloc(count, sizeof *config->receivers)))
		return error_no_memory(err);
	for (size_t i = 0; i < count; i++) {
		struct receiver *receiver = &config->receivers[config->receiver_count++];

		if (receiver_open(receiver, yaml_item(list, i), "/api/v2/alerts", err) < 0)
			return -1;
		for (size_t j = 0; j < i; j++)
			if (text_equal(config->receivers[j].key, receiver->key))
				return yaml_error(yaml_item(list, i), err,
						  "this receiver is the same as number %zu", j + 1);
	}
	return 0;
}

int alarms_config_parse(struct alarms_config *config, const struct yaml *map, struct error *err)
{
	static const char *const keys[] = {"for",    "unknown_for", "repeat", "refresh",
					   "labels", "to",	    NULL};
	struct alarm_table_rules *rules = &config->rules;

	*rules = (struct alarm_table_rules){
		.unknown_wait = 5 * SECOND, .repeat = HOUR, .refresh = MINUTE};
	if (yaml_map(map, keys, err) < 0 ||
	    yaml_duration(yaml_get(map, "for"), 0, &rules->wait, err) < 0 ||
	    yaml_duration(yaml_get(map, "unknown_for"), 0, &rules->unknown_wait, err) < 0 ||
	    yaml_duration(yaml_get(map, "repeat"), SECOND / 10, &rules->repeat, err) < 0 ||
	    yaml_duration(yaml_get(map, "refresh"), SECOND / 10, &rules->refresh, err) < 0 ||
	    read_labels(config, yaml_get(map, "labels"), err) < 0)
		return -1;
	return read_receivers(config, yaml_get(map, "to"), err);
}

void alarms_config_free(struct alarms_config *config)
{
	for (size_t i = 0; i < config->receiver_count; i++)
		receiver_close(&config->receivers[i]);
	free(config->receivers);
	json_decref(config->labels);
}
