#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

static int compose(struct error *err, const char *cause, const char *format, va_list args)
{
	int saved = errno;
	char text[sizeof err->text];

	/* Format into a copy, since the arguments may point into err itself. */
	vsnprintf(text, sizeof text, format, args);
	if (cause)
		text_append(text, sizeof text, ": %s", cause);
	TEXT_SET(err->text, text);
	text_clean(err->text);
	errno = saved;
	return -1;
}

int error_set(struct error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (err)
		compose(err, NULL, format, args);
	va_end(args);
	return -1;
}

int error_errno(struct error *err, const char *format, ...)
{
	char cause[128];
	va_list args;

	va_start(args, format);
	if (err)
		compose(err, strerror_r(errno, cause, sizeof cause), format, args);
	va_end(args);
	return -1;
}

int error_prefix(struct error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (err)
		compose(err, err->text, format, args);
	va_end(args);
	return -1;
}

int error_no_memory(struct error *err)
{
	errno = ENOMEM;
	return error_set(err, "out of memory");
}
