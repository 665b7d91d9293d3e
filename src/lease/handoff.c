#include "lease/handoff.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "lease/secrets.h"

/* These take a key's value. NCCL_IB_PKEY does not: it is an index into each port's own table. */
static const char *const pkey_variables[] = {"NCCL_IB_PKEY_VALUE", "UCX_IB_PKEY",
					     "OMPI_MCA_btl_openib_pkey"};

static int export_secrets(const struct handoff_sources *sources, const struct lease_note *note,
			  struct buf *out, struct error *err)
{
	struct buf secrets = {0};
	int rc = error_set(err, "task-prolog was given no --server");

	for (size_t i = 0; rc < 0 && i < sources->servers.count; i++)
		rc = secrets_fetch(sources->servers.items[i], sources->munge_socket, note, &secrets,
				   err);
	if (rc == 0)
		buf_printf(out, "export RIPSTOP_SECRETS=%s\n", buf_text(&secrets));
	out->failed |= secrets.failed;
	buf_free(&secrets);
	return rc < 0 ? error_prefix(err, "cannot fetch the cookie's secret") : 0;
}

/* Whether the variable is the user's choice, and not left by the job that submitted this one. */
static bool set_by_user(const char *name)
{
	const char *value = getenv(name), *old = getenv("RIPSTOP_KEYS");

	return value && !(old && strlen(value) == strcspn(old, ",") && text_starts(old, value));
}

static bool index_set_by_user(void)
{
	const char *value = getenv("NCCL_IB_PKEY"), *old = getenv("RIPSTOP_PKEY_INDEX");

	return value && !(old && text_equal(value, old));
}

/* An index is valid on one node only, so a step drops the one that it inherited from us. */
static void drop_index(struct buf *out)
{
	if (!getenv("RIPSTOP_PKEY_INDEX"))
		return;
	buf_puts(out, "unset RIPSTOP_PKEY_INDEX\n");
	if (!index_set_by_user())
		buf_puts(out, "unset NCCL_IB_PKEY\n");
}

void handoff_print(const struct error *what, struct buf *out)
{
	buf_puts(out, "print ripstop lease: ");
	buf_clean(out, what->text);
	buf_putc(out, '\n');
}

static void export_index(const char *keys, const struct handoff_sources *sources, struct buf *out)
{
	struct error why = {0};
	/* Only P_Keys are written in hexadecimal. */
	int index = text_starts(keys, "0x")
			    ? sources->find_index(sources, strtoll(keys, NULL, 16), &why)
			    : -1;

	if (why.text[0])
		handoff_print(&why, out);
	/* If the user set NCCL_IB_PKEY, set neither: an equal value would later look like ours. */
	if (index >= 0 && !index_set_by_user())
		buf_printf(out, "export NCCL_IB_PKEY=%d\nexport RIPSTOP_PKEY_INDEX=%d\n", index,
			   index);
}

static void drop_inherited(struct buf *out)
{
	if (!getenv("RIPSTOP_KEYS"))
		return;
	buf_puts(out, "unset RIPSTOP_LEASE\nunset RIPSTOP_KEYS\nunset RIPSTOP_SECRETS\n");
	for (size_t i = 0; i < COUNT(pkey_variables); i++)
		if (!set_by_user(pkey_variables[i]))
			buf_printf(out, "unset %s\n", pkey_variables[i]);
}

static int export_note(const struct lease_note *note, const struct handoff_sources *sources,
		       struct buf *out, struct error *err)
{
	buf_printf(out, "export RIPSTOP_KEYS=%s\n", note->keys);
	for (size_t i = 0; kind_find(note->kind) == KIND_PKEY && i < COUNT(pkey_variables); i++)
		if (!set_by_user(pkey_variables[i]))
			buf_printf(out, "export %s=%.*s\n", pkey_variables[i],
				   (int)strcspn(note->keys, ","), note->keys);
	export_index(note->keys, sources, out);
	if (kind_find(note->kind) == KIND_COOKIE && export_secrets(sources, note, out, err) < 0)
		return -1;
	buf_printf(out, "export RIPSTOP_LEASE=%s\n", note->owner);
	return 0;
}

/* Any run matches: a requeued job starts with its first environment, but with a new note. */
static bool belongs_to(const char *owner, const struct slurm_job *job)
{
	return owner && is_job_run_name(owner) && strtoll(owner, NULL, 10) == job->run.id;
}

int handoff_task_prolog(const struct slurm_job *job, const struct handoff_sources *sources,
			struct buf *out, struct error *err)
{
	struct buf text = {0};
	const char *keys = getenv("RIPSTOP_KEYS");
	struct lease_note note;
	int rc;

	drop_index(out);
	/*
	 * A step inherits the other variables from its batch script, so a job asks Slurm only once.
	 */
	if (keys && belongs_to(getenv("RIPSTOP_LEASE"), job)) {
		export_index(keys, sources, out);
		return 0;
	}
	drop_inherited(out);
	if ((rc = note_read(job, &text, err)) < 0)
		error_prefix(err, "cannot learn this job's keys");
	else if (note_parse(buf_text(&text), &note) && *note.issuer && belongs_to(note.owner, job))
		rc = export_note(&note, sources, out, err);
	else if (text_starts(buf_text(&text), "no key"))
		rc = error_set(err, "this job got %s", buf_text(&text));
	buf_free(&text);
	return rc;
}
