/* Finds functions in whichever libpmix the program has loaded. Any thread. */
#ifndef RIPSTOP_PLUGINS_PMIX_REAL_H
#define RIPSTOP_PLUGINS_PMIX_REAL_H

#include <dlfcn.h>
#include <stddef.h>

/* A pointer to its function of that name, or NULL. */
#define REAL(name) ((__typeof__(name) *)real_symbol(#name))

static inline void *real_symbol(const char *name)
{
	void *symbol = dlsym(RTLD_NEXT, name), *library;

	/* An MPI library may have loaded libpmix with RTLD_LOCAL. */
	if (!symbol && (library = dlopen("libpmix.so.2", RTLD_LAZY | RTLD_NOLOAD))) {
		symbol = dlsym(library, name);
		dlclose(library);
	}
	return symbol;
}

#endif
