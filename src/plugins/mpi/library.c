#include "plugins/mpi/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

/* The ABI of MPICH fixes these, for Intel MPI, MVAPICH and Cray's too. */
#define MPICH_COMM_WORLD 0x44000000
#define MPICH_COMM_NULL 0x04000000

struct library mpi;
struct tracer_calls tracer;

static const char *file_of(const void *address)
{
	Dl_info info;

	return address && dladdr(address, &info) && info.dli_fname ? info.dli_fname : "";
}

/* Searches a loaded library and those that it needs. The library then stays loaded. */
static void *find_below(const char *file, const char *name)
{
	void *library = file[0] ? dlopen(file, RTLD_LAZY | RTLD_NOLOAD) : NULL;
	void *found = library ? dlsym(library, name) : NULL;

	if (found && strcmp(file_of(found), file_of(&mpi)) != 0)
		return found;
	if (library)
		dlclose(library);
	return NULL;
}

struct nth_object {
	size_t left;
	char file[PATH_MAX];
};

static int copy_nth_name(struct dl_phdr_info *object, size_t size, void *arg)
{
	struct nth_object *nth = arg;

	return !nth->left-- && snprintf(nth->file, sizeof nth->file, "%s", object->dlpi_name) >= 0;
}

/* Python loads MPI privately, out of reach of RTLD_NEXT. dlopen must not run inside the walk. */
void *library_find(const char *name, const void *caller)
{
	void *found = dlsym(RTLD_NEXT, name);
	struct nth_object nth;

	if (!found)
		found = find_below(file_of(caller), name);
	for (size_t i = 0; !found && (nth.left = i, dl_iterate_phdr(copy_nth_name, &nth)); i++)
		found = find_below(nth.file, name);
	return found;
}

bool library_load_tracer(void)
{
	void *library = dlopen("$ORIGIN/libripstop-trace.so", RTLD_NOW);

#define LOAD(name) (tracer.name = dlsym(library, "tracer_" #name))
	return library && LOAD(open) && LOAD(give_up) && LOAD(add_group) && LOAD(close_group) &&
	       LOAD(enqueue) && LOAD(complete) && LOAD(enqueue_message) && LOAD(complete_message) &&
	       LOAD(beat) && LOAD(set_exception);
}

/* The names of the symbols that an object defines or uses. */
struct names {
	const char *start;
	size_t size;
};

static struct names names_of(const struct dl_phdr_info *object)
{
	const ElfW(Dyn) *entry = NULL;
	word start = 0, size = 0;

	for (size_t i = 0; i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
			entry = as_pointer(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
	for (; entry && entry->d_tag != DT_NULL; entry++) {
		start = entry->d_tag == DT_STRTAB ? entry->d_un.d_ptr : start;
		size = entry->d_tag == DT_STRSZ ? entry->d_un.d_val : size;
	}
	/* The loader relocates this address, except in the vDSO. */
	return (struct names){
		as_pointer(start < object->dlpi_addr ? start + object->dlpi_addr : start), size};
}

static bool has_name(struct names names, const char *name)
{
	return names.start && memmem(names.start, names.size, name, strlen(name) + 1);
}

static bool has_large_count_name(struct names names)
{
	for (size_t at = 0, len; names.start && at < names.size; at += len + 1) {
		const char *name = names.start + at;

		len = strnlen(name, names.size - at);
		if (len > 6 && !memcmp(name, "MPI_", 4) && !memcmp(name + len - 2, "_c", 2))
			return true;
	}
	return false;
}

/* A rank that waits in a call that we do not see would look like the one that holds the job up. */
static int find_unseen_calls(struct dl_phdr_info *object, size_t size, void *arg)
{
	struct names names = names_of(object);
	const char **why = arg;

	if (has_name(names, "mpi_init_"))
		*why = "the program has MPI's Fortran library, whose calls bypass the preload";
	else if (!has_name(names, "PMPI_Init") && has_large_count_name(names))
		*why = "the program uses MPI's functions for large counts, which bypass the preload";
	return *why != NULL;
}

/* A program may hold its own copy of the library's variable, and then that one counts. */
static word find_variable(const char *name, const void *caller)
{
	void *found = dlsym(RTLD_DEFAULT, name);

	return (word)(found ? found : library_find(name, caller));
}

static bool find_handles(const void *caller)
{
	const char *file = file_of(library_find("PMPI_Init", caller));

	mpi.world = find_variable("ompi_mpi_comm_world", caller);
	mpi.no_comm = find_variable("ompi_mpi_comm_null", caller);
	if (mpi.world)
		return strstr(file, ".so.40") != NULL;
	mpi.has_int_handles = true;
	mpi.world = MPICH_COMM_WORLD;
	mpi.no_comm = MPICH_COMM_NULL;
	return strstr(file, ".so.12") != NULL;
}

const char *library_identify(const void *caller)
{
	const char *why = NULL;

#define FIND(member, name) (mpi.member = library_find("PMPI_" name, caller))
	if (!(find_handles(caller) && FIND(comm_rank, "Comm_rank") &&
	      FIND(comm_size, "Comm_size") && FIND(comm_test_inter, "Comm_test_inter") &&
	      FIND(comm_group, "Comm_group") &&
	      FIND(group_translate_ranks, "Group_translate_ranks") &&
	      FIND(group_free, "Group_free") && FIND(type_size_x, "Type_size_x")))
		return "this MPI has the ABI of neither Open MPI (libmpi.so.40) nor MPICH (.so.12)";
	dl_iterate_phdr(find_unseen_calls, &why);
	return why;
}
