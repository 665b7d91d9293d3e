#include "lease/opensm.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/hostlist.h"
#include "base/spawn.h"
#include "base/text.h"
#include "base/units.h"

#define RELOAD_TIMEOUT (30 * SECOND)

int opensm_read_partitions(struct opensm *opensm, struct error *err)
{
	const char *path = opensm->config->partitions;

	/* Creating it would turn every port into a limited member of the default partition. */
	if (!realpath(path, opensm->path))
		return error_errno(err,
				   "cannot read %s, which must exist with your own rule for "
				   "the default partition",
				   path);
	if (file_read(opensm->path, PARTITIONS_LIMIT, &opensm->text, err) < 0)
		return -1;
	return partitions_parse(buf_text(&opensm->text), opensm->text.len, path,
				&opensm->partitions, err);
}

static int read_guids(struct opensm *opensm, struct error *err)
{
	const char *path = opensm->config->guids;
	struct buf text = {0};
	int rc = file_read(path, GUIDS_LIMIT, &text, err);

	if (rc == 0 && strlen(buf_text(&text)) != text.len)
		rc = error_set(err, "%s holds a NUL byte; save it as UTF-8 text", path);
	if (rc == 0)
		rc = guids_parse(buf_text(&text), path, &opensm->guids, err);
	buf_free(&text);
	return rc;
}

int opensm_read(struct opensm *opensm, struct error *err)
{
	return opensm_read_partitions(opensm, err) < 0 ? -1 : read_guids(opensm, err);
}

void opensm_free(struct opensm *opensm)
{
	buf_free(&opensm->text);
	partitions_free(&opensm->partitions);
	guids_free(&opensm->guids);
}

static int report_unlisted(const struct opensm *opensm, struct strlist *nodes, struct error *err)
{
	struct buf folded = {0};

	hostlist_fold(nodes, &folded);
	error_set(err,
		  "%s does not list %.300s; add the line that 'ripstop lease guids' prints there",
		  opensm->config->guids, buf_text(&folded));
	buf_free(&folded);
	return -1;
}

int opensm_check_nodes(const struct opensm *opensm, const char *nodes, struct error *err)
{
	struct port_list ports;
	int rc = guids_find(&opensm->guids, nodes, &ports, err);

	if (rc == 0 && ports.unlisted.count)
		rc = report_unlisted(opensm, &ports.unlisted, err);
	port_list_free(&ports);
	return rc;
}

/* Returns 0 for a missing file. */
static int read_word(const char *path, char word[32], struct error *err)
{
	struct buf text = {0};
	int rc = file_read(path, 4096, &text, err);

	if (rc < 0 && (errno == ENOENT || errno == ESRCH))
		rc = 0;
	text_copy(word, 32, text.len ? text_trim(text.data) : "");
	buf_free(&text);
	return rc;
}

/* A pid file can outlive its process, and SIGHUP would end whichever process has that pid now. */
static int find_opensm(const char *pid_file, int64_t *pid, struct error *err)
{
	char word[32], path[64];

	*pid = 0;
	if (read_word(pid_file, word, err) < 0)
		return -1;
	if (units_integer(word, 1, INT32_MAX, pid, NULL) < 0)
		return 0;
	TEXT_FORMAT(path, "/proc/%d/comm", (int)*pid);
	if (read_word(path, word, err) < 0)
		return -1;
	if (!text_starts(word, "opensm"))
		*pid = 0;
	return 0;
}

static int send_signal(const struct opensm *opensm, struct error *err)
{
	int64_t pid;

	if (find_opensm(opensm->config->pid_file, &pid, err) < 0)
		return -1;
	if (!pid)
		return error_set(err,
				 "%s names no running OpenSM; start it, or correct opensm.pid_file",
				 opensm->config->pid_file);
	if (kill((pid_t)pid, SIGHUP) < 0)
		return error_errno(err,
				   "cannot signal OpenSM (pid %d); set opensm.reload to a "
				   "program that may",
				   (int)pid);
	return 0;
}

static int reload(const struct opensm *opensm, struct error *err)
{
	struct spawn spawn = {.argv = opensm->config->reload,
			      .timeout = RELOAD_TIMEOUT,
			      .cancel = opensm->cancel};
	int rc = 0;

	if (spawn.argv)
		rc = spawn_check(&spawn, err);
	else if (opensm->config->pid_file)
		rc = send_signal(opensm, err);
	else
		opensm->warn(
			"OpenSM was not told that %s changed; set opensm.pid_file or opensm.reload",
			opensm->config->partitions);
	buf_free(&spawn.output);
	return rc;
}

static int replace(struct opensm *opensm, const struct buf *text, struct error *err)
{
	struct stat st;

	if (stat(opensm->path, &st) < 0)
		return error_errno(err, "cannot read %s", opensm->path);
	if (file_replace(opensm->path, text->data, text->len, st.st_mode & 07777, err) < 0)
		return -1;
	if (geteuid() == 0 && chown(opensm->path, st.st_uid, st.st_gid) < 0)
		return error_errno(err, "cannot give %s back to its owner", opensm->path);
	return 0;
}

/* The lock file is one byte long while a reload is pending, so that a crash cannot lose it. */
static int set_reload_pending(int lock, bool pending, struct error *err)
{
	return ftruncate(lock, pending) < 0 ? error_errno(err, "cannot write the fabric's lock")
					    : 0;
}

static int publish(struct opensm *opensm, const struct buf *text, int lock, struct error *err)
{
	bool changed = !text_equal(buf_text(text), buf_text(&opensm->text));

	if (!changed && lseek(lock, 0, SEEK_END) == 0)
		return 0;
	if (changed && (set_reload_pending(lock, true, err) < 0 || replace(opensm, text, err) < 0))
		return -1;
	return reload(opensm, err) < 0 ? -1 : set_reload_pending(lock, false, err);
}

static void warn_of_clashes(const struct opensm *opensm, const struct lease_list *leases)
{
	for (size_t i = 0; i < leases->count; i++) {
		const struct lease *lease = &leases->items[i];

		for (size_t k = 0; k < lease->key_count; k++)
			if (keyset_has(&opensm->partitions.keys, lease->keys[k].id))
				opensm->warn("%s has a rule of its own for %s, which %s holds: the "
					     "two share a partition until that lease ends",
					     opensm->config->partitions,
					     key_format(KIND_PKEY, lease->keys[k].id).text,
					     lease->owner);
	}
}

int opensm_apply(struct opensm *opensm, const struct lease_list *leases, int lock,
		 struct error *err)
{
	struct strlist unlisted = {0};
	struct buf text = {0};
	struct error note;
	int rc = partitions_render(&opensm->partitions, leases, &opensm->guids, &text, &unlisted,
				   err);

	if (rc == 0)
		rc = publish(opensm, &text, lock, err);
	if (rc == 0 && unlisted.count) {
		report_unlisted(opensm, &unlisted, &note);
		opensm->warn("%s", note.text);
	}
	if (rc == 0)
		warn_of_clashes(opensm, leases);
	strlist_free(&unlisted);
	buf_free(&text);
	return rc;
}
