#include "model/serial.h"

#include <ctype.h>
#include <string.h>

#include "model/finding.h"

/* In lower case, and without spaces and punctuation. */
static const char *const placeholders[] = {
	"0123456789",	"123456789",	"1234567890",	      "defaultstring",
	"na",		"none",		"notapplicable",      "notavailable",
	"notspecified", "serialnumber", "systemserialnumber", "tobefilledbyoem",
	"unknown",	NULL,
};

bool serial_is_real(const char *serial)
{
	char word[64] = "";
	size_t len = 0;

	for (; *serial && len + 1 < sizeof word; serial++)
		if (isalnum((unsigned char)*serial))
			word[len++] = (char)tolower((unsigned char)*serial);
	/* An EEPROM that is blank or erased, or a template that was never filled in. */
	if (strspn(word, "0") == len || strspn(word, "f") == len || strspn(word, "x") == len)
		return false;
	return name_index(placeholders, word) < 0;
}
