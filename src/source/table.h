/* The table of sources. Their rules run in this order. See source.h for what a row must define. */
#ifndef RIPSTOP_SOURCE_TABLE_H
#define RIPSTOP_SOURCE_TABLE_H

#define SOURCES(X)        \
	X(RDMA, rdma)     \
	X(PCIE, pcie)     \
	X(KMOD, kmod)     \
	X(KMSG, kmsg)     \
	X(GPU, gpu)       \
	X(MOUNTS, mounts) \
	X(HOST, host)     \
	X(PROBE, probe)   \
	X(REPORT, report) \
	X(HISTORY, history)

#define SOURCE_ID(id, name) SOURCE_##id,
enum source_id { SOURCES(SOURCE_ID) SOURCE_COUNT };
#undef SOURCE_ID

#endif
