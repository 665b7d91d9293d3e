/*
 * Reads the spec's files, and stores the pushed spec. This is the job of a file_worker, so the
 * operations block, and take their input and leave their result in the struct.
 */
#ifndef RIPSTOP_AGENT_SPEC_FILES_H
#define RIPSTOP_AGENT_SPEC_FILES_H

#include "spec/layers.h"

/* The outcome of reading the files. */
struct spec_reading {
	struct spec_texts texts;
	struct error error; /* empty if they could be read */
	bool out_of_memory; /* if that is the error */
};

bool spec_readings_equal(const struct spec_reading *a, const struct spec_reading *b);
/* Frees `to`, and leaves `from` empty. */
void spec_reading_move(struct spec_reading *to, struct spec_reading *from);

struct spec_files {
	struct spec_paths paths; /* its own copies */
	struct spec_reading reading;

	struct spec_reading loaded; /* the files as they were last loaded or refused */
	struct spec_texts to_store; /* only the pushed layer counts; without one the file goes */
	int store_errno;	    /* 0 once it is on disk */
	struct error store_error;
};

/* Also removes what a crash during a push has left. NULL without memory. */
struct spec_files *spec_files_create(const struct spec_paths *paths);
void spec_files_destroy(void *job);

void spec_files_read(void *job);
/* Leaves out the pushed layer, which may be unreadable when a push comes to replace it. */
void spec_files_read_unpushed(void *job);
void spec_files_store(void *job);
/* Whether `reading` differs from `loaded`. */
bool spec_files_changed(const void *job);

#endif
