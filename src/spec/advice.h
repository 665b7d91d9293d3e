/* Warnings about what is valid in a spec, but probably not what its author intended. Any thread. */
#ifndef RIPSTOP_SPEC_ADVICE_H
#define RIPSTOP_SPEC_ADVICE_H

#include "spec/layers.h"

/*
 * Appends each "FILE:LINE: KEY: advice" that is not yet in `warnings`, for every kind of node that
 * the texts describe. Fails if the texts have an error.
 */
int spec_advise(const struct spec_texts *texts, struct strlist *warnings, struct error *err);

#endif
