#include "agent/config.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "client/client.h"
#include "http/client.h"
#include "spec/layers.h"

enum { MIN_INTERVAL = 10, MIN_JOURNAL_SIZE = 64 << 10 };

const char *const interval_names[] = {"state", "counters", "pcie", "config", "cables", NULL};

static int check_keys(const struct yaml *tree, const struct strlist *part_keys, struct error *err)
{
	const char *known[64] = {"version",  "listen",	  "token_file",	  "tls",
				 "spec_url", "intervals", "read_timeout", "journal",
				 "root",     "spec",	  "state_dir",	  "socket"};
	size_t count = 0;

	while (known[count])
		count++;
	for (size_t i = 0; i < part_keys->count && count + 1 < COUNT(known); i++)
		known[count++] = part_keys->items[i];
	return yaml_map(tree, known, err);
}

static int read_intervals(struct config *config, const struct yaml *map, struct error *err)
{
	if (yaml_map(map, interval_names, err) < 0)
		return -1;
	for (int i = 0; i < INTERVALS; i++)
		if (yaml_duration(yaml_get(map, interval_names[i]), MIN_INTERVAL,
				  &config->intervals[i], err) < 0)
			return -1;
	return 0;
}

static int read_tls(struct http_tls *tls, const struct yaml *map, struct error *err)
{
	if (yaml_map(map, TEXTS("cert", "key", "client_ca"), err) < 0 ||
	    yaml_string(yaml_get(map, "cert"), &tls->cert, err) < 0 ||
	    yaml_string(yaml_get(map, "key"), &tls->key, err) < 0 ||
	    yaml_string(yaml_get(map, "client_ca"), &tls->client_ca, err) < 0)
		return -1;
	/* An incomplete setting must not fall back to plain text. */
	if (map && map->count && !(tls->cert && tls->key))
		return yaml_error(map, err, "expected both 'cert' and 'key'");
	return 0;
}

/* "6m" could mean minutes or months. Minutes would delete the history, so months win. */
static int read_max_age(const struct yaml *node, int64_t *max_age, struct error *err)
{
	static const struct unit months[] = {{"m", 30 * DAY}, {0}};
	const char *text = "";
	double age;

	if (yaml_string(node, &text, err) < 0)
		return -1;
	if (units_may_mean_months(text) && units_scaled(text, months, &age) == 0 && age >= DAY) {
		*max_age = (int64_t)MIN(age, 3650.0 * DAY);
		yaml_warn(node,
			  "'%.40s' could be minutes or months, and is read as %s; write m or d",
			  text, units_format_duration(*max_age).text);
		return 0;
	}
	if (yaml_duration(node, SECOND, max_age, err) < 0)
		return -1;
	if (!text[strspn(text, DIGITS)] && *max_age < DAY)
		yaml_warn(node, "'%.40s' has no unit, and is read as seconds; write s or d", text);
	return 0;
}

static int read_journal(struct journal_limits *limits, const struct yaml *map, struct error *err)
{
	const struct yaml *size = yaml_get(map, "max_size");

	if (yaml_map(map, TEXTS("max_age", "max_size"), err) < 0 ||
	    read_max_age(yaml_get(map, "max_age"), &limits->max_age, err) < 0 ||
	    yaml_size(size, &limits->max_size, err) < 0)
		return -1;
	if (limits->max_size < MIN_JOURNAL_SIZE)
		return yaml_error(size, err, "expected at least 64K, saw '%s'", size->text);
	return 0;
}

static int read_url(const struct yaml *node, const char **url, struct error *err)
{
	if (yaml_string(node, url, err) < 0)
		return -1;
	return *url && http_check_url(*url, err) < 0 ? yaml_blame(node, err) : 0;
}

/* Any other blank key gets the general warning. */
static void warn_of_blanks(const struct yaml *tree)
{
	yaml_warn_blank(tree, "tls", "TCP is served without TLS");
	yaml_warn_blank(yaml_get(tree, "tls"), "client_ca", "no client certificate is trusted");
	yaml_warn_blank(tree, "token_file", "no token is accepted");
	yaml_warn_blank(tree, "listen", "the default applies (write none for no TCP)");
	yaml_warn_blank(tree, "alarms", "no alarm is sent");
	yaml_warn_blank(tree, "kubernetes", "no node is tainted");
}

static int read_keys(struct config *config, const struct yaml *tree, struct error *err)
{
	warn_of_blanks(tree);
	if (yaml_string(yaml_get(tree, "root"), &config->root, err) < 0 ||
	    yaml_string(yaml_get(tree, "spec"), &config->spec, err) < 0 ||
	    yaml_string(yaml_get(tree, "state_dir"), &config->state_dir, err) < 0 ||
	    yaml_string(yaml_get(tree, "socket"), &config->socket, err) < 0 ||
	    yaml_string(yaml_get(tree, "listen"), &config->listen, err) < 0 ||
	    yaml_string(yaml_get(tree, "token_file"), &config->token_file, err) < 0 ||
	    read_tls(&config->tls, yaml_get(tree, "tls"), err) < 0 ||
	    read_url(yaml_get(tree, "spec_url"), &config->spec_url, err) < 0 ||
	    read_intervals(config, yaml_get(tree, "intervals"), err) < 0 ||
	    yaml_duration(yaml_get(tree, "read_timeout"), 100, &config->read_timeout, err) < 0)
		return -1;
	return read_journal(&config->journal, yaml_get(tree, "journal"), err);
}

static void apply_flags(struct config *config, const struct config_flags *flags)
{
	config->root = flags->root ? flags->root : config->root;
	config->spec = flags->spec ? flags->spec : config->spec;
	config->state_dir = flags->state_dir ? flags->state_dir : config->state_dir;
	config->socket = flags->socket ? flags->socket : config->socket;
	config->listen = flags->listen ? flags->listen : config->listen;
	if (strcasecmp(config->listen, "none") == 0)
		config->listen = NULL;
}

int config_from_yaml(struct config *config, struct yaml *tree, const struct config_flags *flags,
		     const struct strlist *part_keys, struct error *err)
{
	*config = (struct config){
		.root = "/",
		.state_dir = SPEC_STATE_DIR,
		.socket = client_socket(NULL),
		.assume_live = flags->assume_live,
		.listen = CONFIG_DEFAULT_LISTEN,
		.intervals = {SECOND, 10 * SECOND, MINUTE, 5 * MINUTE, 10 * MINUTE},
		.read_timeout = 5 * SECOND,
		.journal = {.max_age = 90 * DAY, .max_size = 32 << 20},
		.tree = tree,
	};
	if (!tree || check_keys(tree, part_keys, err) < 0 || read_keys(config, tree, err) < 0) {
		config_free(config);
		return -1;
	}
	apply_flags(config, flags);
	return 0;
}

int config_load(struct config *config, const struct config_flags *flags,
		const struct strlist *part_keys, struct error *err)
{
	const char *path = flags->config ? flags->config : CONFIG_DEFAULT_FILE;
	struct yaml *tree;

	errno = 0;
	tree = yaml_load_config(path, err);
	if (!tree && errno == ENOENT && !flags->config)
		tree = yaml_parse_config("", 0, path, err);
	return config_from_yaml(config, tree, flags, part_keys, err);
}

void config_free(struct config *config)
{
	yaml_destroy(config->tree);
	*config = (struct config){0};
}
