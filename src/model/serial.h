/* Tells a serial number from what firmware shows in its place. Any thread. */
#ifndef RIPSTOP_MODEL_SERIAL_H
#define RIPSTOP_MODEL_SERIAL_H

#include <stdbool.h>

/* False for "", and for a placeholder such as 0, N/A or "To be filled by O.E.M.". */
bool serial_is_real(const char *serial);

#endif
