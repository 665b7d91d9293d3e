#include "inventory/read_identity.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"

struct identity {
	struct node_unit unit;
	struct snapshot *published; /* not for the worker */
	struct snapshot work;
};

static void read_names(struct reader *reader, struct snapshot *snapshot)
{
	struct folder folder;

	folder_init(&folder, reader, "proc/sys/kernel");
	if (!FOLDER_TEXT(&folder, "hostname", snapshot->hostname)) {
		gethostname(snapshot->hostname, sizeof snapshot->hostname - 1);
		text_clean(snapshot->hostname);
	}
	FOLDER_TEXT(&folder, "osrelease", snapshot->kernel);
	folder_close(&folder);
	folder_init(&folder, reader, "sys/class/dmi/id");
	FOLDER_TEXT(&folder, "product_name", snapshot->product);
	FOLDER_TEXT(&folder, "product_uuid", snapshot->uuid);
	folder_close(&folder);
}

static void read_boot(struct reader *reader, struct snapshot *snapshot)
{
	struct folder folder;
	char text[64];

	folder_init(&folder, reader, "proc/sys/kernel/random");
	if (!reader->tree->live || !snapshot->boot_id[0])
		FOLDER_TEXT(&folder, "boot_id", snapshot->boot_id);
	folder_close(&folder);
	folder_init(&folder, reader, "proc");
	FOLDER_TEXT(&folder, "uptime", text);
	folder_close(&folder);
	text[strcspn(text, " ")] = '\0';
	if (units_duration(text, &snapshot->uptime, NULL) < 0)
		snapshot->uptime = UNKNOWN;
}

static void run(struct task *task)
{
	struct identity *identity = (struct identity *)task;

	tree_survey(task->reader.tree);
	read_boot(&task->reader, &identity->work);
	if (task->parts & SWEEP_CONFIG)
		read_names(&task->reader, &identity->work);
}

static int take(struct node_unit *unit)
{
	const struct identity *identity = (struct identity *)unit;
	struct snapshot *snapshot = identity->published;

	TEXT_SET(snapshot->hostname, identity->work.hostname);
	TEXT_SET(snapshot->kernel, identity->work.kernel);
	TEXT_SET(snapshot->product, identity->work.product);
	TEXT_SET(snapshot->uuid, identity->work.uuid);
	TEXT_SET(snapshot->boot_id, identity->work.boot_id);
	snapshot->uptime = identity->work.uptime;
	return 0;
}

static void destroy(struct task *task)
{
	reader_free(&task->reader);
	free(task);
}

struct node_unit *identity_create(struct node_context *context)
{
	struct identity *identity = calloc(1, sizeof *identity);

	if (!identity)
		return NULL;
	identity->unit = (struct node_unit){.task = {run, destroy, .parts = SWEEP_CONFIG},
					    .take = take,
					    .reads = SWEEP_ALL | SWEEP_LOG};
	identity->published = &context->snapshot;
	reader_init(&identity->unit.task.reader, context->tree);
	run(&identity->unit.task);
	take(&identity->unit);
	return &identity->unit;
}
