/*
 * FNV-1a, which is not a cryptographic hash. Its results are stored, so they must never
 * change. Any thread.
 */
#ifndef RIPSTOP_BASE_HASH_H
#define RIPSTOP_BASE_HASH_H

#include <stdint.h>

#define HASH32_START UINT32_C(0x811c9dc5)
#define HASH64_START UINT64_C(0xcbf29ce484222325)

/* Each adds to `hash` and returns the result. A text's final NUL is not hashed. */
uint32_t hash32_text(uint32_t hash, const char *text);
uint64_t hash64_text(uint64_t hash, const char *text);
/* Hashes the eight bytes in little-endian order, on any machine. */
uint64_t hash64_integer(uint64_t hash, uint64_t value);
uint64_t hash64_byte(uint64_t hash, uint8_t byte);

#endif
