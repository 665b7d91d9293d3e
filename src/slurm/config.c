#include "slurm/config.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

static bool is_plain_name(const char *name)
{
	static const char allowed[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";

	return *name && *name != '-' && !name[strspn(name, allowed)];
}

int slurm_config_set_node(struct slurm_config *config, const char *name, struct error *err)
{
	if (!is_plain_name(name) || strcasecmp(name, "ALL") == 0 ||
	    strlen(name) >= sizeof(config->node))
		return error_set(err, "expected the name of one Slurm node, saw '%s'", name);
	TEXT_SET(config->node, name);
	return 0;
}

static int parse_node(struct slurm_config *config, const struct yaml *map, struct error *err)
{
	const struct yaml *node = yaml_get(map, "node");
	const char *name = getenv("SLURMD_NODENAME");
	char host[HOST_NAME_MAX + 1] = "";

	if (!name || !*name) {
		gethostname(host, sizeof(host) - 1);
		host[strcspn(host, ".")] = '\0';
		name = host;
	}
	if (yaml_string(node, &name, err) < 0)
		return -1;
	/* An unusual host name is no error for an agent that does not use Slurm. */
	if (slurm_config_set_node(config, name, err) == 0 || !map)
		return 0;
	return yaml_blame(node ? node : map, err);
}

static int parse_partitions(struct slurm_config *config, const struct yaml *list, struct error *err)
{
	for (size_t i = 0; i < yaml_count(list); i++) {
		const char *name = "";

		if (yaml_string(yaml_item(list, i), &name, err) < 0)
			return -1;
		if (!is_plain_name(name))
			return yaml_error(list, err,
					  "expected a list of partitions, saw '%s' in it", name);
		if (!TEXT_APPEND(config->partitions, "%s%s", i ? "," : "", name))
			return yaml_error(list, err, "longer than %zu bytes",
					  sizeof(config->partitions) - 1);
	}
	return 0;
}

static int parse_signal(struct slurm_config *config, const struct yaml *node, struct error *err)
{
	static const char *const names[] = {"HUP",  "INT",  "QUIT", "ABRT", "KILL", "USR1",
					    "USR2", "ALRM", "TERM", "XCPU", NULL};
	const char *text = "USR1", *name;
	int64_t number;

	if (yaml_string(node, &text, err) < 0)
		return -1;
	if (units_integer(text, 1, 64, &number, NULL) == 0) {
		TEXT_FORMAT(config->signal, "%d", (int)number);
		return 0;
	}
	name = strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
	for (size_t i = 0; names[i]; i++)
		if (strcasecmp(name, names[i]) == 0) {
			TEXT_SET(config->signal, names[i]);
			return 0;
		}
	return yaml_error(node, err, "expected a signal such as USR1, TERM or 10, saw '%s'", text);
}

static int parse_stall(struct slurm_config *config, const struct yaml *map, struct error *err)
{
	int action = STALL_NOTE;

	if (yaml_choice(yaml_get(map, "on_stall"), stall_action_names, &action, err) < 0 ||
	    yaml_integer(yaml_get(map, "max_requeues"), 0, 1000, &config->stall.max_requeues, err) <
		    0)
		return -1;
	config->stall.action = (enum stall_action)action;
	return parse_signal(config, yaml_get(map, "signal"), err);
}

static int parse_port_wait(struct slurm_config *config, const struct yaml *node, struct error *err)
{
	if (yaml_duration(node, 0, &config->port_wait, err) < 0)
		return -1;
	if (config->port_wait > PORT_WAIT_MAX)
		return yaml_error(node, err,
				  "expected at most %s, since a job waits for it, saw %s",
				  units_format_duration(PORT_WAIT_MAX).text,
				  units_format_duration(config->port_wait).text);
	return 0;
}

int slurm_config_parse(struct slurm_config *config, const struct yaml *node, struct error *err)
{
	static const char *const keys[] = {"drain",	   "node",	 "on_stall", "signal",
					   "max_requeues", "partitions", "conf",     "bin",
					   "port_wait",	   NULL};
	bool drain = false;

	*config = (struct slurm_config){
		.present = node != NULL, .port_wait = 45 * SECOND, .stall.max_requeues = 3};
	if (yaml_map(node, keys, err) < 0 || yaml_bool(yaml_get(node, "drain"), &drain, err) < 0 ||
	    yaml_text(yaml_get(node, "conf"), config->conf, sizeof(config->conf), err) < 0 ||
	    yaml_text(yaml_get(node, "bin"), config->bin, sizeof(config->bin), err) < 0 ||
	    parse_partitions(config, yaml_get(node, "partitions"), err) < 0 ||
	    parse_port_wait(config, yaml_get(node, "port_wait"), err) < 0 ||
	    parse_node(config, node, err) < 0)
		return -1;
	if (yaml_get(node, "drain"))
		config->drain = drain ? DRAIN_ON : DRAIN_OFF;
	return parse_stall(config, node, err);
}
