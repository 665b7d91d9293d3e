/* The kernel's text formats. Each gives UNKNOWN or false for what it cannot read. Any thread. */
#ifndef RIPSTOP_READER_VALUES_H
#define RIPSTOP_READER_VALUES_H

#include "model/snapshot.h"

/* One line of printable UTF-8 that fits, trimmed. */
bool value_text(const char *raw, size_t len, char *text, size_t size);
bool value_counter(const char *raw, size_t len, uint64_t *value);
/* "4: ACTIVE" gives 4, and sets `name` to the rest. */
int value_state(const char *text, char *name, size_t size);
/* "400 Gb/sec (4X NDR)" */
double value_rate(const char *text);
/* "32.0 GT/s PCIe" */
double value_link_speed(const char *text);
enum link_layer value_link_layer(const char *text);
/* The last 64 bits of "fe80:0000:0000:0000:0002:c903:0000:1231", as 0x0002c90300001231. */
void value_guid(const char *text, char guid[GUID_SIZE]);
bool value_is_gid(const char *text);
/* Whether a GID stands for an address that a job could use. */
bool value_gid_is_routable(const char *text);
bool value_is_pci_address(const char *text, size_t len);
/* The total in one of the aer_dev_ files. */
int64_t value_aer_total(const char *text);
/* "slurm:ID" or "pod:UID", from /proc/PID/cgroup. */
bool value_job(const char *cgroups, char *job, size_t size);
/* "6,339,5140900,-;text"; false too for a record that is not the kernel's own. */
bool value_kernel_record(const char *line, struct kernel_record *record);
/* Steps through lines of "NAME NUMBER", passing over any other. */
bool value_next_pair(const char **text, char *name, size_t size, uint64_t *value);

#endif
