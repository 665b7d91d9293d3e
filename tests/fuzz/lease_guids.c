/* The leases' small parsers: the file of GUIDs, ranges of keys, squeue's rows and a job's note. */
#include "lease/guids.h"
#include "lease/keyset.h"
#include "lease/note.h"
#include "slurm/job_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct port_list ports = {0};
	struct job_table jobs = {0};
	struct guid_map map = {0};
	struct keyset keys = {0};
	struct buf text = {0};
	struct error err;

	buf_add(&text, data, size);
	if (guids_parse(buf_text(&text), "fuzz", &map, &err) == 0)
		guids_find(&map, "n[1-2]", &ports, &err);
	if (job_table_parse(buf_text(&text), &jobs, &err) == 0)
		job_table_has_run(&jobs, "1.r0");
	keyset_parse(&keys, buf_text(&text), &err);
	note_parse(buf_text(&text), &(struct lease_note){0});
	port_list_free(&ports);
	guids_free(&map);
	job_table_free(&jobs);
	keyset_free(&keys);
	buf_free(&text);
	return 0;
}
