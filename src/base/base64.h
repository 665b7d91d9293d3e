/* OpenSSL's Base64 for buffers, as etcd and Kubernetes use it in JSON. Any thread. */
#ifndef RIPSTOP_BASE_BASE64_H
#define RIPSTOP_BASE_BASE64_H

#include "base/buf.h"

void base64_encode(struct buf *out, const char *data, size_t len);
/* Skips padding and white space. Returns -1 at any other character outside Base64. */
int base64_decode(struct buf *out, const char *text);

#endif
