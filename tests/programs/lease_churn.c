/*
 * usage: lease_churn CONFIG HISTORY SLOT SEED
 * Acquires and releases for its slot's four owners until it is killed. It appends a line to the
 * history before each operation and after it; harness/leases.py judges them.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/cli.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "lease/allocator.h"

static void operate(const struct allocator *allocator, const char *slot, int history)
{
	bool acquires = random() % 5 < 3;
	const char *verb = acquires ? "acquire" : "release";
	char owner[32], line[256];
	struct lease_request request = {owner, 1 + (size_t)random() % 2, NULL, NO_USER};
	struct lease lease;
	struct error err;
	int rc;

	TEXT_FORMAT(owner, "w%s.%ld", slot, random() % 4);
	dprintf(history, "< %s %s\n", verb, owner);
	rc = acquires ? allocator_acquire(allocator, &request, clock_wall(), &lease, &err)
		      : allocator_release(allocator, owner, NULL, clock_wall(), &lease, &err);
	if (rc < 0)
		log_error("%s", err.text);
	TEXT_FORMAT(line, "> %s %s %s", verb, owner, rc < 0 ? "failed" : rc ? "none" : "ok");
	for (size_t i = 0; rc == 0 && i < lease.key_count; i++)
		TEXT_APPEND(line, " %d", (int)lease.keys[i].id);
	dprintf(history, "%s\n", line);
	lease_free(&lease);
}

int main(int argc, char **argv)
{
	struct error err = {"usage: lease_churn CONFIG HISTORY SLOT SEED"};
	struct lease_config *config = argc == 5 ? lease_config_load(argv[1], &err) : NULL;
	struct store *store = config ? store_open(&config->store, NULL, &err) : NULL;
	int history = store ? open(argv[2], O_WRONLY | O_APPEND | O_CLOEXEC) : -1;

	if (history < 0)
		return cli_fail(&err);
	srandom((unsigned)strtoul(argv[4], NULL, 10));
	for (;;)
		operate(&(struct allocator){store, &config->pool}, argv[3], history);
}
