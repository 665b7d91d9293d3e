#include "inventory/read_identity.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"

void host_read_identity(struct reader *reader, struct snapshot *snapshot)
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

void host_read_boot(struct reader *reader, struct snapshot *snapshot)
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
