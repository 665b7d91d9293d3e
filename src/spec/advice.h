/* What is valid in a spec, yet seldom does what its writer meant. Any thread. */
#ifndef RIPSTOP_SPEC_ADVICE_H
#define RIPSTOP_SPEC_ADVICE_H

#include "spec/layers.h"

/*
 * Appends each "FILE:LINE: KEY: doubt" that `warnings` lacks, for every kind of node that the texts
 * speak of. It fails on a mistake in them.
 */
int spec_advise(const struct spec_texts *texts, struct strlist *warnings, struct error *err);

#endif
