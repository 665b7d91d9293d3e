/*
 * Reads memory that its owner may be changing or freeing. The kernel does the copy, so a stale
 * address is an error and never a crash. It needs no privilege for this process, nor usually for
 * its descendants. Any thread.
 */
#ifndef RIPSTOP_PLUGINS_TORCH_MEMORY_H
#define RIPSTOP_PLUGINS_TORCH_MEMORY_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

static inline bool memory_read(pid_t pid, uintptr_t address, void *to, size_t size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): only the kernel follows it */
	const struct iovec local = {to, size}, remote = {(void *)address, size};

	return process_vm_readv(pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

/* Returns 0 if the pointer cannot be read. */
static inline uintptr_t memory_pointer(pid_t pid, uintptr_t address)
{
	uintptr_t pointer;

	return memory_read(pid, address, &pointer, sizeof pointer) ? pointer : 0;
}

#endif
