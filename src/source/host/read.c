/* Reads the host's memory, CPUs, disks and clock. A value that cannot be read is only unknown. */
#include "source/host/read.h"

#include <stdlib.h>
#include <sys/timex.h>

#include "base/text.h"
#include "source/host/line.h"
#include "source/source.h"

enum { LIST_LIMIT = 1 << 20 };

/* Counts a list such as "0-55,112-167". */
static int count_cpus(const char *list)
{
	int count = 0;

	for (char *end;; list = end + 1) {
		long first = strtol(list, &end, 10), last = first;

		if (end != list && *end == '-')
			last = strtol(end + 1, &end, 10);
		if (end == list || first < 0 || last < first || last >= LIST_LIMIT - count)
			return UNKNOWN;
		count += (int)(last - first + 1);
		if (*end != ',')
			return !*end || *end == '\n' ? count : UNKNOWN;
	}
}

/* These lists are the machine's, whatever cpuset or pod the reader is in. */
static int read_cpu_list(struct reader *reader, const char *path)
{
	struct buf list = {0};
	int count;

	reader_file(reader, path, LIST_LIMIT, &list, NULL);
	count = count_cpus(buf_text(&list));
	buf_free(&list);
	return count;
}

/* SMT is turned off through `control`, or by taking each core's second thread offline. */
static void read_cpus(struct host_reading *reading, struct reader *reader)
{
	struct folder smt;
	char control[32];

	reading->cpus = read_cpu_list(reader, "sys/devices/system/cpu/online");
	reading->present_cpus = read_cpu_list(reader, "sys/devices/system/cpu/present");
	folder_init(&smt, reader, "sys/devices/system/cpu/smt");
	reading->smt_off = FOLDER_TEXT(&smt, "control", control) &&
			   (text_ends(control, "off") ||
			    (text_equal(control, "on") && !folder_number(&smt, "active", NULL, 1)));
	folder_close(&smt);
}

static int ask_clock(void *arg, struct buf *out)
{
	struct timex clock = {0};

	if (adjtimex(&clock) < 0)
		return -1;
	buf_puts(out, clock.status & STA_UNSYNC ? "unsynchronised\n" : "synchronised\n");
	return 0;
}

static void read_clock(struct host_reading *reading, struct reader *reader)
{
	struct buf answer = {0};

	reader_probe(reader, "clock", ask_clock, NULL, &answer);
	reading->clock_synchronised = text_starts(buf_text(&answer), "synchronised")	 ? 1
				      : text_starts(buf_text(&answer), "unsynchronised") ? 0
											 : UNKNOWN;
	buf_free(&answer);
}

/* A process can take any name, but it cannot become a child of kthreadd, whose pid is 2. */
static void read_kernel_threads(struct host_reading *reading, struct reader *reader)
{
	if (!reader->tree->follows_log)
		return;
	buf_putc(&reading->kernel_threads, ' ');
	reader_file(reader, "proc/2/task/2/children", LIST_LIMIT, &reading->kernel_threads, NULL);
}

static void read_machine(struct host_reading *reading, struct reader *reader)
{
	struct folder dmi;

	folder_init(&dmi, reader, "sys/class/dmi/id");
	FOLDER_TEXT(&dmi, "sys_vendor", reading->vendor);
	FOLDER_TEXT(&dmi, "product_serial", reading->serial);
	FOLDER_TEXT(&dmi, "bios_version", reading->bios);
	folder_close(&dmi);
}

static int read_host(void *values, struct reader *reader, struct error *err)
{
	struct host_reading *reading = values;

	reading->read_at = clock_mono();
	read_machine(reading, reader);
	read_cpus(reading, reader);
	read_clock(reading, reader);
	read_kernel_threads(reading, reader);
	if (host_read_memory(reading, reader) < 0 || host_read_disks(reading, reader) < 0 ||
	    host_read_smart(reading, reader) < 0)
		return error_no_memory(err);
	return 0;
}

static void free_values(void *values)
{
	struct host_reading *reading = values;

	for (size_t i = 0; i < reading->disk_count; i++) {
		strlist_free(&reading->disks[i].below);
		strlist_free(&reading->disks[i].redundant);
	}
	free(reading->disks);
	free(reading->dimms);
	buf_free(&reading->kernel_threads);
}

/* `check` has no use for the lines that name a job's processes, or that follow a stall. */
static bool wants_record(const char *text)
{
	struct host_line line;

	return host_line_classify(text, &line) && line.kind != HOST_OOM_CGROUP &&
	       line.kind != HOST_OOM_KILL && line.kind != HOST_GRACE_PERIOD &&
	       line.kind != HOST_STACK;
}

const struct source_reader host_reader = {
	.sweeps = SWEEP_PCIE,
	.size = sizeof(struct host_reading),
	.read = read_host,
	.helper = host_smart_helper,
	.free_values = free_values,
	.wants_record = wants_record,
};
