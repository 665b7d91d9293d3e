#include "source/host/mount_name.h"

#include <string.h>

#include "base/text.h"

enum { ESCAPE_LENGTH = 4 };

/* The length of the character at `text` if a name can hold it as it is; else 0. */
static size_t plain_length(const char *text)
{
	char cleaned[8] = "";
	size_t length;

	if (*text >= ' ' && *text <= '~')
		return *text != '\\';
	length = text_char_length(text);
	memcpy(cleaned, text, length);
	text_clean(cleaned);
	return memcmp(cleaned, text, length) == 0 ? length : 0;
}

bool mount_name_from_path(char name[SUBJECT_SIZE], const char *path)
{
	size_t used = 0;

	while (*path) {
		size_t length = plain_length(path), needed = length ? length : ESCAPE_LENGTH;

		if (used + needed >= SUBJECT_SIZE)
			break;
		if (length)
			memcpy(name + used, path, length);
		else
			text_format(name + used, ESCAPE_LENGTH + 1, "\\%03o", (unsigned char)*path);
		used += needed;
		path += length ? length : 1;
	}
	name[used] = '\0';
	return !*path;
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
		text += byte ? ESCAPE_LENGTH : 1;
	}
	*to = '\0';
}

bool mount_name_is_below(const char *name, const char *folder)
{
	return text_starts(name, folder) && name[strlen(folder)] == '/';
}
