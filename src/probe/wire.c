#include "probe/wire.h"

#include <stdarg.h>
#include <stdio.h>

int reply_set(struct wire_reply *reply, enum wire_status status, const char *format, ...)
{
	va_list args;

	reply->status = status;
	va_start(args, format);
	vsnprintf(reply->why.text, sizeof reply->why.text, format, args);
	va_end(args);
	return -1;
}
