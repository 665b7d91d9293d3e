#include "cmd/ripstop/sibling.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"

void sibling_path(const char *name, char path[PATH_MAX])
{
	char self[PATH_MAX] = "";
	const char *slash =
		readlink("/proc/self/exe", self, sizeof self - 1) > 0 ? strrchr(self, '/') : NULL;

	text_format(path, PATH_MAX, "%.*sripstop-%s", slash ? (int)(slash + 1 - self) : 0, self,
		    name);
}
