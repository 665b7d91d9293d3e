/*
 * usage: pmix_host FOLDER PROGRAM [ARG...]
 * A minimal resource manager: two "nodes", each a process with libpmix's own server, that pass
 * each other the events which their servers hand up. Ranks 0 and 1 run on one, and 2 on the other.
 */
#include <pmix.h>
#include <pmix_server.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define RANKS 3

struct letter {
	pmix_status_t code;
	pmix_proc_t source;
	pmix_data_range_t range;
	char id[64];
};

static const pmix_nspace_t job = "job";
static int peer;

static void check(pmix_status_t status)
{
	if (status != PMIX_SUCCESS && status != PMIX_OPERATION_SUCCEEDED) {
		fprintf(stderr, "pmix_host: %s\n", PMIx_Error_string(status));
		exit(1);
	}
}

static pmix_status_t send_event(pmix_status_t code, const pmix_proc_t *source,
				pmix_data_range_t range, pmix_info_t info[], size_t ninfo,
				pmix_op_cbfunc_t done, void *data)
{
	struct letter letter = {code, *source, range, "-"};
	bool forwarded = false;

	for (size_t i = 0; i < ninfo; i++) {
		forwarded |= PMIX_CHECK_KEY(&info[i], "forwarded");
		if (PMIX_CHECK_KEY(&info[i], PMIX_MONITOR_ID))
			snprintf(letter.id, sizeof letter.id, "%s", info[i].value.data.string);
	}
	if (code == PMIX_MONITOR_HEARTBEAT_ALERT && range != PMIX_RANGE_LOCAL && !forwarded)
		send(peer, &letter, sizeof letter, MSG_NOSIGNAL);
	return PMIX_OPERATION_SUCCEEDED;
}

/* libpmix reads the info on its own thread, until it calls this. */
static void free_info(pmix_status_t status, void *data)
{
	pmix_info_t *info = data;

	PMIX_INFO_FREE(info, 2);
}

static void *receive_events(void *unused)
{
	struct letter letter;

	while (recv(peer, &letter, sizeof letter, 0) > 0) {
		pmix_info_t *info;

		PMIX_INFO_CREATE(info, 2);
		PMIX_INFO_LOAD(&info[0], PMIX_MONITOR_ID, letter.id, PMIX_STRING);
		PMIX_INFO_LOAD(&info[1], "forwarded", NULL, PMIX_BOOL);
		check(PMIx_Notify_event(letter.code, &letter.source, letter.range, info, 2,
					free_info, info));
	}
	return NULL;
}

static void start_server(const char *folder, const char *node)
{
	static pmix_server_module_t module = {.notify_event = send_event};
	pmix_info_t info[2];

	PMIX_INFO_LOAD(&info[0], PMIX_SERVER_TMPDIR, folder, PMIX_STRING);
	PMIX_INFO_LOAD(&info[1], PMIX_HOSTNAME, node, PMIX_STRING);
	check(PMIx_server_init(&module, info, 2));
}

static void register_job(int local_ranks)
{
	uint32_t size = RANKS;
	pmix_info_t info[3];
	char *nodes, *ranks;

	check(PMIx_generate_regex("a,b", &nodes));
	check(PMIx_generate_ppn("0,1;2", &ranks));
	PMIX_INFO_LOAD(&info[0], PMIX_JOB_SIZE, &size, PMIX_UINT32);
	PMIX_INFO_LOAD(&info[1], PMIX_NODE_MAP, nodes, PMIX_REGEX);
	PMIX_INFO_LOAD(&info[2], PMIX_PROC_MAP, ranks, PMIX_REGEX);
	check(PMIx_server_register_nspace(job, local_ranks, info, 3, NULL, NULL));
}

static char **copy_environment(void)
{
	size_t count = 0;
	char **copy;

	while (environ[count])
		count++;
	if (!(copy = calloc(count + 1, sizeof *copy)))
		abort();
	while (count--)
		copy[count] = strdup(environ[count]);
	return copy;
}

static void start_rank(pmix_rank_t rank, char **argv)
{
	char **env = copy_environment();
	pmix_proc_t proc;

	PMIX_LOAD_PROCID(&proc, job, rank);
	check(PMIx_server_register_client(&proc, getuid(), getgid(), NULL, NULL, NULL));
	check(PMIx_server_setup_fork(&proc, &env));
	if (fork() == 0)
		_exit(execvpe(argv[0], argv, env));
}

int main(int argc, char **argv)
{
	int ends[2], status, failures = 0;
	pthread_t thread;
	bool first;

	setenv("PMIX_MCA_gds", "hash", 1);
	socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends);
	first = fork() != 0;
	peer = ends[first];
	start_server(argv[1], first ? "a" : "b");
	register_job(first ? 2 : 1);
	pthread_create(&thread, NULL, receive_events, NULL);
	for (pmix_rank_t rank = first ? 0 : 2; rank < (first ? 2 : RANKS); rank++)
		start_rank(rank, argv + 2);
	while (wait(&status) > 0)
		failures += status != 0;
	return failures;
}
