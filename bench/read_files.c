/* The baseline for `ripstop check`: opens and reads each file that is named in the file argv[1]. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	FILE *list = argc == 2 ? fopen(argv[1], "r") : NULL;
	char path[4096], data[4096];

	if (!list)
		return 1;
	while (fgets(path, sizeof path, list)) {
		int fd;

		path[strcspn(path, "\n")] = '\0';
		if ((fd = open(path, O_RDONLY)) < 0 || read(fd, data, sizeof data) < 0)
			return 1;
		close(fd);
	}
	return fclose(list);
}
