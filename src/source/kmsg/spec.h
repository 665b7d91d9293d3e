/*
 * The spec's `xids` and `sxids`, which change the severity of NVIDIA's error numbers. Any thread.
 */
#ifndef RIPSTOP_SOURCE_KMSG_SPEC_H
#define RIPSTOP_SOURCE_KMSG_SPEC_H

#include "spec/spec.h"

enum { XID_OFF = SEVERITY_CRITICAL + 1 };

struct xid_override {
	const struct code *code; /* gpu_xid or nvswitch_error */
	int number;
	int severity; /* an enum severity, or XID_OFF */
};

/* NULL if the spec, which may be NULL, does not mention that number. */
const struct xid_override *xid_override(const struct spec *spec, const struct code *code,
					int number);

#endif
