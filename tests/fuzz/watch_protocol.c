/*
 * A hostile client against a real registry. The input is a series of steps, each a byte that
 * chooses it and then its data: a message, or bytes for the client's file.
 */
#include <assert.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/root.h"
#include "watch/registry.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct fixture {
	struct registry *registry;
	int ends[2];
	int fds[WIRE_FDS];
	uint64_t session;
};

static void on_notice(void *arg, const struct notice *notice)
{
	json_t *event = notice_event(notice);

	assert(event);
	json_decref(event);
}

static void deliver(struct fixture *fixture, const void *message, size_t len)
{
	struct wire_reply reply;
	int fds[WIRE_FDS];

	registry_serve(fixture->registry, fixture->ends[0], 1000, getpid(), message, len);
	/* The reply to WIRE_ATTACH comes once /proc has been read. */
	while (wire_receive(fixture->ends[1], &reply, sizeof reply, fds) != sizeof reply) {
		if (poll(&(struct pollfd){.fd = registry_fd(fixture->registry), .events = POLLIN},
			 1, 5000) == 0)
			abort();
		registry_run(fixture->registry);
	}
	for (int i = 0; i < WIRE_FDS && fds[WIRE_FILE] >= 0; i++) {
		file_close(fixture->fds[i]);
		fixture->fds[i] = fds[i];
		fixture->session = reply.session;
	}
}

static void take_step(struct fixture *fixture, uint8_t choice, const uint8_t *data, size_t len)
{
	struct wire_request request = {0};

	memcpy(&request, data, len);
	request.magic = WIRE_MAGIC;
	request.session = fixture->session;
	request.op = choice % 8;
	if (request.op == 0)
		deliver(fixture, data, len);
	else if (request.op == 6)
		(void)!pwrite(fixture->fds[WIRE_FILE], data, len, (off_t)(choice / 8) * SLOT_SIZE);
	else if (request.op == 7)
		(void)!ftruncate(fixture->fds[WIRE_FILE], choice);
	else
		deliver(fixture, &request, sizeof request);
}

static void remove_folder(const char *path)
{
	int folder = root_open(path, NULL);
	struct strlist names = {0};

	root_list(folder, ".", &names);
	for (size_t i = 0; i < names.count; i++)
		unlinkat(folder, names.items[i], 0);
	strlist_free(&names);
	close(folder);
	rmdir(path);
}

static void list_and_destroy(struct registry *registry, const char *recover_from)
{
	struct watch_list list = {0};
	int rc;

	assert(registry);
	if (recover_from)
		registry_recover(registry, recover_from);
	registry_run(registry);
	rc = registry_list(registry, NULL, &list);
	assert(rc == 0 && list.count <= 4);
	for (size_t i = 0; i < list.count; i++) {
		json_t *watch = watch_to_json(&list.items[i]);

		assert(watch);
		json_decref(watch);
	}
	free(list.items);
	while (registry_save(registry, UINT64_MAX))
		continue;
	registry_destroy(registry);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct registry_options options = {4, 2, 2, .notify = on_notice};
	struct fixture fixture = {.fds = {-1, -1}};
	char folder[] = "/tmp/rs-fuzz-XXXXXX";

	if (!mkdtemp(folder) || socketpair(AF_UNIX, SOCK_SEQPACKET, 0, fixture.ends) < 0 ||
	    !(fixture.registry = registry_create(folder, &options, NULL)))
		abort();
	for (size_t at = 0; at < size; at += 1 + sizeof(struct wire_request))
		take_step(&fixture, data[at], data + at + 1,
			  MIN(size - at - 1, sizeof(struct wire_request)));
	list_and_destroy(fixture.registry, NULL);
	list_and_destroy(registry_create(folder, &options, NULL), folder);
	for (int i = 0; i < 2; i++) {
		file_close(fixture.fds[i]);
		close(fixture.ends[i]);
	}
	remove_folder(folder);
	return 0;
}
