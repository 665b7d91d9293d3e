#include "lease/secrets.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/spawn.h"
#include "base/text.h"
#include "http/client.h"

#define MUNGE_TIMEOUT (10 * SECOND)

/* The input goes to standard input, since any user can read a command line. */
static int run_munge(const char *const *argv, const char *input, const atomic_bool *cancel,
		     struct buf *out, struct error *err)
{
	struct spawn spawn = {
		.argv = argv, .input = input, .timeout = MUNGE_TIMEOUT, .cancel = cancel};
	int status = spawn_run(&spawn, err);

	if (status == 0)
		buf_puts(out, buf_text(&spawn.output));
	buf_free(&spawn.output);
	/* Never quote its output, which holds the payload even if the credential has expired. */
	if (status > 0)
		return error_set(err, "%s exited with status %d: %s", argv[0], status,
				 *spawn.errors ? spawn.errors : "munge(3) lists the codes");
	return out->failed ? error_no_memory(err) : status;
}

int secrets_seal(const struct lease *lease, const char *socket, const atomic_bool *cancel,
		 struct buf *out, struct error *err)
{
	struct buf payload = {0};
	char restriction[48];
	/* The cipher is named, since MUNGE can be built with none as its default. */
	const char *argv[] = {
		"munge", "--cipher=aes128", restriction, socket ? "--socket" : NULL, socket, NULL};
	int rc;

	TEXT_FORMAT(restriction, "--restrict-uid=%" PRId64, lease->uid);
	buf_puts(&payload, lease->owner);
	for (size_t i = 0; i < lease->key_count; i++)
		buf_printf(&payload, "%c%" PRIu32, i ? ',' : ' ', lease->keys[i].secret);
	rc = payload.failed ? error_no_memory(err)
			    : run_munge(argv, payload.data, cancel, out, err);
	buf_free(&payload);
	return rc;
}

/* unmunge prints "UID: name (number)", an empty line, and the payload. */
static int check_payload(const char *opened, const struct lease_note *note, struct buf *out,
			 struct error *err)
{
	const char *payload = strstr(opened, "\n\n"), *uid = strchr(opened, '(');
	char sealer[12], owner[OWNER_SIZE], secrets[1024];

	if (!payload || !uid || sscanf(uid, "(%11[0-9])", sealer) != 1 ||
	    sscanf(payload, "%128s %1023[0-9,]", owner, secrets) != 2 ||
	    !text_equal(owner, note->owner))
		return error_set(err, "the answer does not hold the secrets of %s", note->owner);
	if (!text_equal(sealer, "0") && !text_equal(sealer, note->issuer))
		return error_set(err, "the answer was sealed by uid %s, not by root or uid %s",
				 sealer, note->issuer);
	buf_puts(out, secrets);
	return 0;
}

int secrets_fetch(const char *server, const char *socket, const struct lease_note *note,
		  struct buf *out, struct error *err)
{
	const char *argv[] = {"unmunge", "--keys=UID", socket ? "--socket" : NULL, socket, NULL};
	struct http_response response;
	struct buf opened = {0};
	char url[2048];
	int rc;

	TEXT_FORMAT(url, "%.*s" SECRETS_PATH "?owner=%s",
		    (int)strlen(server) - text_ends(server, "/"), server, note->owner);
	if (http_fetch(NULL,
		       &(struct http_call){.url = url, .direct = true, .timeout = 30 * SECOND},
		       &response, err) < 0)
		return -1;
	if ((rc = http_expect_ok(&response, err)) == 0 &&
	    (rc = run_munge(argv, buf_text(&response.body), NULL, &opened, err)) == 0)
		rc = check_payload(buf_text(&opened), note, out, err);
	buf_free(&response.body);
	buf_free(&opened);
	return rc;
}
