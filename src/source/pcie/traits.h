/* The schema's `traits` hook. Any thread. */
#ifndef RIPSTOP_SOURCE_PCIE_TRAITS_H
#define RIPSTOP_SOURCE_PCIE_TRAITS_H

#include "source/traits.h"

int pcie_traits(const struct traits_sink *sink, json_t *functions);

#endif
