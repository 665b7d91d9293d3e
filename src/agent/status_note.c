#include "agent/status_note.h"

#include <stdarg.h>
#include <stdio.h>

int status_note(json_t *status, const char *format, ...)
{
	char note[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(note, sizeof note, format, args);
	va_end(args);
	return json_array_append_new(json_object_get(status, "notes"), json_text(note));
}
