#include "trace/stacks.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* Returns NULL after the last line. */
static char *take_line(char **rest)
{
	char *line = strsep(rest, "\n");

	if (line)
		text_clean(line);
	return line;
}

static json_t *take_frames(char **rest)
{
	struct buf frames = {0};
	json_t *json;

	while (*rest && **rest == ' ') {
		buf_puts(&frames, frames.len ? "\n" : "");
		buf_puts(&frames, take_line(rest) + 1);
	}
	json = frames.failed ? NULL : json_string(buf_text(&frames));
	buf_free(&frames);
	return json;
}

static bool is_role(const char *role)
{
	return role && (text_equal(role, "rank") || text_equal(role, "child") ||
			text_equal(role, "stopped"));
}

static int take_thread(json_t *threads, char **rest)
{
	char *name = take_line(rest);
	long pid = strtol(strsep(&name, " "), NULL, 10);
	const char *role = strsep(&name, " ");

	if (pid <= 0 || pid > INT32_MAX || !is_role(role))
		return 0;
	return json_array_append_new(threads, json_pack("{s:i, s:s, s:s, s:o}", "pid", (int)pid,
							"role", role, "thread", name ? name : "",
							"frames", take_frames(rest)));
}

json_t *stacks_parse(char *text)
{
	json_t *threads = json_array();

	while (text && threads && json_array_size(threads) < STACKS_MAX_THREADS)
		threads = json_unless_failed(threads, take_thread(threads, &text));
	return threads;
}

json_t *stacks_parse_exception(char *text)
{
	const char *first = take_line(&text);

	return json_pack("{s:s, s:o}", "text", first, "frames", take_frames(&text));
}
