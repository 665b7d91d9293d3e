#include "base/base64.h"

#include <openssl/evp.h>
#include <string.h>
#include <sys/param.h>

enum { BYTES = 48, DIGITS_FOR_BYTES = 64 };

void base64_encode(struct buf *out, const char *data, size_t len)
{
	unsigned char digits[DIGITS_FOR_BYTES + 1];

	for (size_t at = 0; at < len; at += BYTES)
		buf_add(out, digits,
			(size_t)EVP_EncodeBlock(digits, (const unsigned char *)data + at,
						(int)MIN(len - at, BYTES)));
}

/* OpenSSL takes only whole groups of four digits, so the last group is filled with zero bits. */
int base64_decode(struct buf *out, const char *text)
{
	while (*text) {
		unsigned char group[4] = {'A', 'A', 'A', 'A'}, bytes[3];
		size_t count = 0;

		for (; *text && count < sizeof group; text++)
			if (!strchr("=\r\n ", *text))
				group[count++] = (unsigned char)*text;
		if (EVP_DecodeBlock(bytes, group, sizeof group) != sizeof bytes)
			return -1;
		buf_add(out, bytes, count * 3 / 4);
	}
	return 0;
}
