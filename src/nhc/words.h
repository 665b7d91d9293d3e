/* Splits a check of an nhc.conf into words, as the shell would, and runs nothing. Any thread. */
#ifndef RIPSTOP_NHC_WORDS_H
#define RIPSTOP_NHC_WORDS_H

#include "base/strlist.h"

/* Fails, with the reason, if only a shell could tell the words: for a variable or a pipe, say. */
int nhc_words(const char *text, struct strlist *words, struct error *err);

#endif
