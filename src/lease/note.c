#include "lease/note.h"

#include <stdio.h>
#include <string.h>

#include "lease/config.h"
#include "slurm/queue.h"

/* A note runs from here to the next ']'. The agent removes brackets from text that users chose. */
#define NOTE_MARK "[ripstop-lease: "

void note_format(const struct lease *lease, enum key_kind kind, uid_t issuer, struct buf *out)
{
	buf_printf(out, "%s holds %s ", lease->owner, kind_names[kind]);
	lease_format_keys(lease, kind, out);
	buf_printf(out, " from uid %u", (unsigned)issuer);
}

bool note_parse(const char *text, struct lease_note *note)
{
	note->issuer[0] = '\0';
	return sscanf(text, "%128s holds %7s %1023[0-9a-fx,] from uid %11[0-9]", note->owner,
		      note->kind, note->keys, note->issuer) >= 3;
}

int note_read(const struct slurm_job *job, struct buf *text, struct error *err)
{
	const struct slurm_client client = lease_slurm_client(NULL);
	struct buf comment = {0};
	int rc = slurm_read_comment(&client, job->run.id, &comment, err);
	const char *note = strstr(buf_text(&comment), NOTE_MARK);

	if (note) {
		note += strlen(NOTE_MARK);
		buf_add(text, note, strcspn(note, "]"));
	}
	buf_free(&comment);
	return text->failed ? error_no_memory(err) : rc;
}

static void put_note(const char *comment, const char *note, struct buf *out)
{
	const char *start = strstr(comment, NOTE_MARK), *end = start ? strchr(start, ']') : NULL;

	buf_add(out, comment, start ? (size_t)(start - comment) : strlen(comment));
	buf_puts(out, *comment && !start ? " " NOTE_MARK : NOTE_MARK);
	for (; *note; note++)
		buf_putc(out, (char)(*note == '[' ? '(' : *note == ']' ? ')' : *note));
	buf_puts(out, end ? end : "]");
}

int note_write(const struct slurm_job *job, const char *text, struct error *err)
{
	const struct slurm_client client = lease_slurm_client(NULL);
	struct buf before = {0}, after = {0};
	int rc = slurm_read_comment(&client, job->run.id, &before, err);

	if (rc == 0) {
		put_note(buf_text(&before), text, &after);
		rc = slurm_write_comment(&client, job->name, &after, err);
	}
	buf_free(&before);
	buf_free(&after);
	return rc;
}

int note_running_keys(const atomic_bool *cancel, struct keyset *keys, struct error *err)
{
	const struct slurm_client client = lease_slurm_client(cancel);
	struct buf comments = {0};
	struct lease_note note;
	int rc = slurm_list_comments(&client, &comments, err);

	for (const char *at = buf_text(&comments); rc == 0 && (at = strstr(at, NOTE_MARK)); at++)
		if (note_parse(at + strlen(NOTE_MARK), &note))
			rc = keyset_parse(keys, note.keys, err);
	buf_free(&comments);
	return rc;
}
