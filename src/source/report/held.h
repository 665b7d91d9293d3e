/* Raises the findings of judge/held.h. Private to this folder; the judge's thread. */
#ifndef RIPSTOP_SOURCE_REPORT_HELD_H
#define RIPSTOP_SOURCE_REPORT_HELD_H

#include "judge/evaluation.h"

void judge_held(struct evaluation *evaluation);

#endif
