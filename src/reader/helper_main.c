#include "reader/helper_main.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/child.h"
#include "base/file.h"
#include "base/text.h"
#include "reader/helper.h"
#include "reader/helper_locks.h"
#include "source/source.h"

/* The command line that reader/helpers.c writes. */
enum { ARG_SOURCE = 1, ARG_KEY, ARG_ROOT, ARG_LOCK_FILE, ARG_DEADLINE, ARG_COUNT };
enum { ARGUMENT_LIMIT = 1 << 20 };

/* The agent does not wait for its helpers when it stops, so the kernel has to end them. */
static void end_with_parent(int pipe)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (poll(&(struct pollfd){.fd = pipe}, 1, 0) > 0) /* the parent had already ended */
		_exit(1);
}

/* The descriptor stays open, since closing it would release the locks. */
static void take_locks(char **argv)
{
	int fd = helper_locks_open(argv[ARG_LOCK_FILE], false);
	char name[HELPER_NAME_SIZE];

	TEXT_FORMAT(name, HELPER_NAME_FORMAT, argv[ARG_SOURCE], argv[ARG_KEY]);
	helper_locks_take(fd, name, strtoll(argv[ARG_DEADLINE], NULL, 10));
	helper_locks_set_use(fd, argv[ARG_SOURCE], USE_HELPER, true);
}

static int run_hook(const char *name, const struct helper *helper, struct error *err)
{
	FOR_EACH_SOURCE (source)
		if (text_equal(source->name, name) && source->reader->helper)
			return source->reader->helper(helper, err);
	return error_set(err,
			 "this program has no helper for the source '%s'; install ripstop and "
			 "ripstopd from the same version",
			 name);
}

void helper_main(int argc, char **argv)
{
	struct error err = {"the helper gave no reason"};
	struct buf argument = {0};
	int fd, rc;

	if (argc != ARG_COUNT || !text_equal(argv[0], HELPER_PROGRAM))
		return;
	prctl(PR_SET_NAME, HELPER_PROGRAM);
	rc = file_read_fd(STDIN_FILENO, "the helper's argument", ARGUMENT_LIMIT, &argument, &err);
	/* Whatever a library prints then goes to /dev/null, and not into the answer. */
	if ((fd = child_detach(STDOUT_FILENO, true)) < 0)
		_exit(1);
	end_with_parent(fd);
	take_locks(argv);
	if (rc == 0)
		rc = run_hook(
			argv[ARG_SOURCE],
			&(struct helper){argv[ARG_KEY], buf_text(&argument), argv[ARG_ROOT], fd},
			&err);
	_exit(answer_send_end(fd, rc, &err) < 0);
}
