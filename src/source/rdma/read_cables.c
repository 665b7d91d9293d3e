/*
 * Each port's far end and module. One unit asks for all ports, separately from the devices: the
 * answers come from a switch, a daemon or an I2C bus, and a slow answer says nothing about the
 * adapter.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/file.h"
#include "base/root.h"
#include "base/text.h"
#include "source/rdma/read_cables.h"
#include "source/rdma/read_ethtool.h"
#include "source/rdma/read_neighbour.h"
#include "source/rdma/read_port.h"

enum { MOST_REMEMBERED = 1024 };

struct question {
	struct reader *reader;
	char key[SUBJECT_SIZE];
	char device[NAME_SIZE], netdev[NETDEV_SIZE];
	int number;
	bool infiniband, up;
	struct far_end far_end;
	struct cable cable;
};

struct answer {
	char key[SUBJECT_SIZE];
	struct far_end far_end;
	struct cable *cable; /* NULL if unknown */
};

struct cables {
	struct node_unit unit;
	struct question *questions;
	size_t question_count;
	struct answer *answers;
	size_t answer_count;
};

/* The address stays when a card dies and the names of the others shift. */
static void key_of(const struct device *device, const struct port *port, char key[SUBJECT_SIZE])
{
	text_format(key, SUBJECT_SIZE, "%s:%d", device->pci[0] ? device->pci : device->name,
		    port->number);
}

static bool exists(const struct tree *tree, const char *path)
{
	int fd = root_open_file(tree->root, path, O_PATH);

	file_close(fd);
	return fd >= 0;
}

static int ask_far_end(void *arg, struct buf *out)
{
	const struct question *question = arg;
	const struct tree *tree = question->reader->tree;

	if (!question->infiniband)
		return neighbour_by_lldp(tree->root, question->netdev, out);
	if (!exists(tree, "sys/class/infiniband_mad"))
		return -1;
	return neighbour_by_smp(question->device, question->number, out);
}

static void next_line(char **rest, char text[NAME_SIZE])
{
	char *line = strsep(rest, "\n");

	text_copy(text, NAME_SIZE, line ? text_trim(line) : "");
	text_clean(text);
}

static void read_far_end(struct question *question)
{
	struct buf lines = {0};
	char key[128], *rest;
	int rc;

	TEXT_FORMAT(key, "infiniband/%s/far_end_%d", question->device, question->number);
	rc = reader_probe(question->reader, key, ask_far_end, question, &lines);
	/* A capture has no management interface; a tree that has one is ibsim's, and can be
	 * queried. */
	if (rc < 0 && question->infiniband && !question->reader->tree->live)
		rc = ask_far_end(question, &lines);
	rest = rc < 0 ? NULL : lines.data;
	next_line(&rest, question->far_end.name);
	next_line(&rest, question->far_end.id);
	next_line(&rest, question->far_end.port);
	buf_free(&lines);
}

static void run(struct task *task)
{
	struct cables *cables = (struct cables *)task;

	for (size_t i = 0; i < cables->question_count; i++) {
		struct question *question = &cables->questions[i];

		if (question->up)
			read_far_end(question);
		if (question->netdev[0])
			ethtool_cable(&task->reader, question->netdev, &question->cable);
	}
}

static struct answer *find_answer(const struct cables *cables, const char *key)
{
	for (size_t i = 0; i < cables->answer_count; i++)
		if (text_equal(cables->answers[i].key, key))
			return &cables->answers[i];
	return NULL;
}

static void remember(struct cables *cables, const struct question *question)
{
	bool heard = question->far_end.name[0] || question->far_end.id[0];
	struct answer *answer = find_answer(cables, question->key);

	if (!answer && (heard || question->cable.present) && cables->answer_count < MOST_REMEMBERED)
		answer = ARRAY_PUSH(cables->answers, cables->answer_count);
	if (!answer)
		return;
	TEXT_SET(answer->key, question->key);
	if (heard)
		answer->far_end = question->far_end;
	free(answer->cable);
	ARRAY_COPY(answer->cable, &question->cable, question->cable.present);
}

static void drop_questions(struct cables *cables)
{
	free(cables->questions);
	cables->questions = NULL;
	cables->question_count = 0;
}

static int take(struct node_unit *unit)
{
	struct cables *cables = (struct cables *)unit;

	for (size_t i = 0; i < cables->question_count; i++)
		remember(cables, &cables->questions[i]);
	drop_questions(cables);
	return 0;
}

static void destroy(struct task *task)
{
	struct cables *cables = (struct cables *)task;

	drop_questions(cables);
	for (size_t i = 0; i < cables->answer_count; i++)
		free(cables->answers[i].cable);
	free(cables->answers);
	reader_free(&task->reader);
	free(cables);
}

struct node_unit *cables_unit_create(struct tree *tree)
{
	struct cables *cables = calloc(1, sizeof *cables);

	if (!cables)
		return NULL;
	cables->unit = (struct node_unit){
		.task = {.run = run, .destroy = destroy},
		.take = take,
		.reads = SWEEP_CABLES,
		.runs_last = true,
	};
	reader_init(&cables->unit.task.reader, tree);
	return &cables->unit;
}

static int add_question(struct cables *cables, const struct device *device, const struct port *port)
{
	struct question *question = ARRAY_PUSH(cables->questions, cables->question_count);

	if (!question)
		return -1;
	question->reader = &cables->unit.task.reader;
	question->number = port->number;
	/* ibsim, like the oldest kernels, shows no link layer; EFA shows none and has a driver. */
	question->infiniband = port->link_layer == LINK_INFINIBAND ||
			       (port->link_layer == LINK_UNKNOWN && !device->driver[0]);
	/* A bond has a cable for each member, and is known by its first. */
	question->up = port_is_up(port) == 1 && (!port->member_count || port->members[0].up == 1);
	key_of(device, port, question->key);
	TEXT_SET(question->device, device->name);
	TEXT_SET(question->netdev, port_wire(port, 0));
	return 0;
}

int cables_unit_prepare(struct node_unit *unit, const struct snapshot *snapshot)
{
	struct cables *cables = (struct cables *)unit;
	int rc = 0;

	drop_questions(cables);
	for (size_t i = 0; i < snapshot->device_count; i++) {
		const struct device *device = &snapshot->devices[i];

		if (device->ignored || device->hung_file[0] || !device_counts(snapshot, device))
			continue;
		for (size_t j = 0; j < device->port_count; j++)
			rc |= add_question(cables, device, &device->ports[j]);
	}
	return rc;
}

void cables_unit_apply(const struct node_unit *unit, const struct device *device, struct port *port)
{
	const struct cables *cables = (const struct cables *)unit;
	const struct answer *answer;
	char key[SUBJECT_SIZE];

	if (!cables->answer_count)
		return;
	key_of(device, port, key);
	if ((answer = find_answer(cables, key))) {
		port->far_end = answer->far_end;
		port->cable = answer->cable ? *answer->cable : (struct cable){0};
	}
}
