/* Tells a producer whether PyTorch, which has a producer of its own, is there too. Any thread. */
#ifndef RIPSTOP_TRACER_LOADED_H
#define RIPSTOP_TRACER_LOADED_H

#include <link.h>
#include <stdbool.h>
#include <string.h>

static inline int loaded_is_pytorch(struct dl_phdr_info *object, size_t size, void *unused)
{
	return strstr(object->dlpi_name, "/libtorch_cpu.so") != NULL;
}

static inline bool loaded_has_pytorch(void)
{
	return dl_iterate_phdr(loaded_is_pytorch, NULL);
}

#endif
