#include "agent/preflight.h"

#include <errno.h>
#include <sys/stat.h>

#include "agent/parts.h"
#include "agent/token.h"
#include "base/file.h"
#include "base/root.h"

int preflight_load(struct config *config, const struct config_flags *flags,
		   const struct part_type *const *parts, struct error *err)
{
	struct strlist keys = {0};
	int rc = parts_keys(parts, &keys, err) < 0 ? -1 : config_load(config, flags, &keys, err);

	strlist_free(&keys);
	return rc;
}

static int check_root(const char *path, struct error *err)
{
	int root = root_open(path, err);

	file_close(root);
	return root < 0 ? -1 : 0;
}

/* A missing folder is fine, since the agent creates it, but a file in its way is not. */
static int check_state_dir(const char *path, struct error *err)
{
	struct stat file;

	if (stat(path, &file) == 0 ? S_ISDIR(file.st_mode) : errno != ENOTDIR)
		return 0;
	return error_set(err, "state_dir: expected a folder at %s, but a file is in the way", path);
}

int preflight_check(struct config *config, const struct config_flags *flags,
		    const struct part_type *const *parts, struct error *err)
{
	if (preflight_load(config, flags, parts, err) < 0)
		return -1;
	if (check_root(config->root, err) == 0 && check_state_dir(config->state_dir, err) == 0 &&
	    (!config->token_file || token_check_file(config->token_file, err) == 0) &&
	    http_check_listen_unix(config->socket, err) == 0 &&
	    (!config->listen ||
	     http_check_listen(config->listen, config->tls.cert ? &config->tls : NULL, err) == 0) &&
	    parts_check(parts, config->tree, err) == 0)
		return 0;
	config_free(config);
	return -1;
}
