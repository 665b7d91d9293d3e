/* The agent's config file and flags. Any thread. */
#ifndef RIPSTOP_AGENT_CONFIG_H
#define RIPSTOP_AGENT_CONFIG_H

#include "base/yaml.h"
#include "http/server.h"
#include "journal/journal.h"

#define CONFIG_DEFAULT_FILE "/etc/ripstop/ripstopd.yaml"
#define CONFIG_DEFAULT_LISTEN "127.0.0.1:19315"

/* In the order of the node's SWEEP_ bits. */
enum interval { EVERY_STATE, EVERY_COUNTERS, EVERY_PCIE, EVERY_CONFIG, EVERY_CABLES, INTERVALS };
extern const char *const interval_names[INTERVALS + 1];

/* Each may be NULL for its default, and must outlast the config. */
struct config_flags {
	const char *config, *root, *spec, *state_dir, *socket, *listen;
	bool assume_live;
};

struct config {
	const char *root, *state_dir, *socket;
	/* Each of these is NULL if it is not set. */
	const char *spec, *listen, *token_file, *spec_url;
	struct http_tls tls;

	int64_t intervals[INTERVALS];
	int64_t read_timeout;
	bool assume_live;
	struct journal_limits journal;
	struct yaml *tree; /* the whole file, for the parts */
};

/* `part_keys` are the other keys that the file may have. A failure leaves nothing to free. */
int config_load(struct config *config, const struct config_flags *flags,
		const struct strlist *part_keys, struct error *err);
/* The same for a file that was parsed already; it takes the tree. */
int config_from_yaml(struct config *config, struct yaml *tree, const struct config_flags *flags,
		     const struct strlist *part_keys, struct error *err);
void config_free(struct config *config);

#endif
