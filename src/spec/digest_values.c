/*
 * Adds parsed values to a digest. The results are stored and compared, so they must never change.
 */
#include "spec/key.h"

uint64_t spec_digest_text(uint64_t hash, const char *text)
{
	return hash64_byte(hash64_text(hash, text), 0);
}

uint64_t spec_digest_number(uint64_t hash, double number)
{
	char text[32];

	TEXT_FORMAT(text, "%.15g", number);
	return spec_digest_text(hash, text);
}

uint64_t spec_digest_versions(uint64_t hash, const struct spec_versions *versions)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < versions->allowed.count; i++)
		sum += hash64_integer(spec_digest_text(HASH64_START, versions->allowed.items[i]),
				      0);
	return hash64_integer(hash, sum);
}

uint64_t spec_digest_pcie(uint64_t hash, const struct spec_pcie *pcie)
{
	hash = spec_digest_number(hash, pcie->speed);
	hash = hash64_integer(hash, pcie->width);
	hash = hash64_integer(hash, pcie->max_read_request);
	return hash64_integer(hash, pcie->ats);
}
