/*
 * A rank of the real libnccl, without a GPU. x86-64 only.
 *
 * usage: nccl_job LIBRARY SYMBOLS RANK SIZE
 *
 * The CUDA runtime is linked into the library, so this overwrites the start of each of its
 * functions with a jump to a stand-in. SYMBOLS has a line "OFFSET NAME" for each. No kernel runs:
 * the command "finish" writes the counters by which kernels report their ends, and "hold" clears
 * them. The other commands are calls of NCCL. Each is a line, and gets a line in reply.
 */
#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define COUNTERS_SIZE 65536 /* 64 channels of struct ncclDevProfiler */
#define KERNEL_NS 250000
#define KERNEL_INTERVAL_NS 1000000000 /* between the starts of kernels */
#define KERNELS_IN_RING 64
#define CUDA_VERSION 12090
enum { FLOAT32 = 7, SUM = 0 };

struct unique_id {
	char bytes[128];
};

static void *nccl, *counters[64];
static size_t counter_count;

/* clang-format off */
static int succeed(void) { return 0; }
static int give_zero(int *value) { *value = 0; return 0; }
static int give_one(int *value) { *value = 1; return 0; }
static int give_version(int *value) { *value = CUDA_VERSION; return 0; }
static int give_handle(void **handle) { *handle = malloc(1); return 0; }
static int give_address(char *text, int size) { return snprintf(text, size, "0000:01:00.0") < 0; }
static int give_same(void **device, void *host) { *device = host; return 0; }
static int not_capturing(void *stream, int *status) { return give_zero(status); }
static int copy(void *to, const void *from, size_t size) { memmove(to, from, size); return 0; }
static int fill(void *to, int byte, size_t size) { memset(to, byte, size); return 0; }
static int describe_kernel(void *attributes) { return fill(attributes, 0, 56); }
static const char *describe_error(void) { return "an error of the stand-in"; }
/* clang-format on */

static int allocate(void **memory, size_t size)
{
	*memory = mmap(NULL, size + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return *memory == MAP_FAILED;
}

static int allocate_on_host(void **memory, size_t size)
{
	int failed = allocate(memory, size);

	if (size == COUNTERS_SIZE && counter_count < 64)
		counters[counter_count++] = *memory;
	return failed;
}

static int give_attribute(int *value, int attribute)
{
	static const int values[128] = {[16] = 108, [75] = 8, [97] = 166912};

	*value = attribute < 128 ? values[attribute] : 0;
	return 0;
}

/* The offsets are those of major and multiProcessorCount in struct cudaDeviceProp. */
static int describe_gpu(int *properties)
{
	memset(properties, 0, 1032);
	properties[360 / 4] = 8;
	properties[388 / 4] = 108;
	return 0;
}

static int find_in_driver(const char *name, void **function, long flags, int *status)
{
	*function = strcmp(name, "cuDeviceGetAttribute") ? (void *)succeed : (void *)give_attribute;
	return status ? give_zero(status) : 0;
}

static void *stand_in_for(const char *name)
{
	static const struct {
		const char *prefix;
		void *function;
	} table[] = {
		{"GetDeviceCount", give_one},
		{"GetDeviceProperties", describe_gpu},
		{"GetDevice", give_zero},
		{"DeviceGetAttribute", give_attribute},
		{"DeviceGetPCIBusId", give_address},
		{"DeviceGetByPCIBusId", give_zero},
		{"DriverGetVersion", give_version},
		{"RuntimeGetVersion", give_version},
		{"GetDriverEntryPoint", find_in_driver},
		{"GetError", describe_error},
		{"FuncGetAttributes", describe_kernel},
		{"GetFuncBySymbol", give_handle},
		{"StreamCreate", give_handle},
		{"EventCreate", give_handle},
		{"MemPoolCreate", give_handle},
		{"StreamGetCaptureInfo", not_capturing},
		{"StreamIsCapturing", not_capturing},
		{"Malloc", allocate},
		{"HostAlloc", allocate_on_host},
		{"HostGetDevicePointer", give_same},
		{"Memcpy", copy},
		{"Memset", fill},
	};

	for (size_t i = 0; i < sizeof table / sizeof *table; i++)
		if (!strncmp(name + strlen("cuda"), table[i].prefix, strlen(table[i].prefix)))
			return table[i].function;
	return succeed;
}

static void replace_cuda(FILE *symbols)
{
	unsigned char jump[12] = {0x48, 0xb8, [10] = 0xff, 0xe0}; /* movabs rax; jmp rax */
	struct link_map *map;
	char line[256], *name;

	dlinfo(nccl, RTLD_DI_LINKMAP, &map);
	while (fgets(line, sizeof line, symbols)) {
		char *start = (char *)map->l_addr + strtoul(line, &name, 16); // NOLINT
		void *stand_in = stand_in_for(name + 1);

		if (mprotect(start - (uintptr_t)start % 4096, 8192,
			     PROT_READ | PROT_WRITE | PROT_EXEC) < 0)
			abort();
		memcpy(jump + 2, &stand_in, sizeof stand_in);
		memcpy(start, jump, sizeof jump);
	}
}

#define CALL(name, types, ...) ((int(*) types)dlsym(nccl, "nccl" #name))(__VA_ARGS__)

/* NCCL allocates the starts of kernels, and then their ends. Each is a counter and a time. */
static void set_counters(volatile uint64_t *words, uint64_t counter, uint64_t time)
{
	for (size_t i = 0; i < COUNTERS_SIZE / sizeof *words; i += 2) {
		words[i + 1] = time + i / 2 % KERNELS_IN_RING * KERNEL_INTERVAL_NS;
		words[i] = counter;
	}
}

static int obey(void *comm, const char *verb, int number)
{
	static float data[1 << 16];

	if (!strcmp(verb, "all_reduce"))
		return CALL(AllReduce, (void *, void *, size_t, int, int, void *, void *), data,
			    data, number, FLOAT32, SUM, comm, NULL);
	if (!strcmp(verb, "broadcast"))
		return CALL(Broadcast, (void *, void *, size_t, int, int, void *, void *), data,
			    data, number, FLOAT32, 0, comm, NULL);
	if (!strcmp(verb, "send"))
		return CALL(Send, (void *, size_t, int, int, void *, void *), data, 8, FLOAT32,
			    number, comm, NULL);
	if (!strcmp(verb, "receive"))
		return CALL(Recv, (void *, size_t, int, int, void *, void *), data, 8, FLOAT32,
			    number, comm, NULL);
	for (size_t i = 0; i < counter_count; i++)
		set_counters(counters[i], strcmp(verb, "finish") ? 0 : INT64_MAX,
			     (i + 1) * KERNEL_NS);
	return 0;
}

int main(int argc, char **argv)
{
	FILE *symbols = argc == 5 ? fopen(argv[2], "r") : NULL;
	char line[64], *rest;
	struct unique_id id;
	void *comm;

	if (!symbols || !(nccl = dlopen(argv[1], RTLD_NOW)))
		abort();
	replace_cuda(symbols);
	fclose(symbols);
	if (CALL(GetUniqueId, (struct unique_id *), &id) ||
	    CALL(CommInitRank, (void **, int, struct unique_id, int), &comm,
		 (int)strtol(argv[4], NULL, 10), id, (int)strtol(argv[3], NULL, 10)))
		return 1;
	while ((rest = fgets(line, sizeof line, stdin))) {
		const char *verb = strsep(&rest, " \n");

		printf("%d\n", obey(comm, verb, (int)strtol(rest, NULL, 10)));
		fflush(stdout);
	}
	return 0;
}
