#include "source/host/mount_name.h"

#include <string.h>

#include "base/text.h"

/* The length of the character at `text` if a name can hold it as it is; else 0. */
static size_t plain_length(const char *text)
{
	size_t length = text_char_length(text);
	char cleaned[8] = "";

	memcpy(cleaned, text, length);
	text_clean(cleaned);
	return text[0] != '\\' && memcmp(cleaned, text, length) == 0 ? length : 0;
}

bool mount_name_from_path(char name[SUBJECT_SIZE], const char *path)
{
	bool fits = true;

	name[0] = '\0';
	while (*path && fits) {
		size_t length = plain_length(path);

		if (length)
			fits = text_append(name, SUBJECT_SIZE, "%.*s", (int)length, path);
		else
			fits = text_append(name, SUBJECT_SIZE, "\\%03o", (unsigned char)*path);
		path += length ? length : 1;
	}
	return fits;
}

/* The byte that an escape at `text` stands for, or 0 if there is none. */
static int escaped_byte(const char *text)
{
	if (text[0] != '\\' || strspn(text + 1, "01234567") < 3 || text[1] > '3')
		return 0;
	return (text[1] - '0') << 6 | (text[2] - '0') << 3 | (text[3] - '0');
}

void mount_unescape(char *text)
{
	char *to = text;

	while (*text) {
		int byte = escaped_byte(text);

		*to++ = (char)(byte ? byte : *text);
		text += byte ? 4 : 1;
	}
	*to = '\0';
}
