#include "policy/show.h"

#include <limits.h>

#include "base/json.h"
#include "base/table.h"
#include "base/text.h"
#include "policy/marks.h"

struct outcome {
	const char *name, *value;
	bool kept; /* the user's own value is kept */
	char from[PATH_MAX + 64];
};

static struct outcome outcome_of(const struct setting *setting, const struct strlist *own)
{
	const char *value = pairs_get(own, setting->name);
	const struct yaml *origin = setting->origin;
	struct outcome outcome = {setting->name, setting->value, .from = "the job's share"};

	outcome.kept = value && !setting->force &&
		       !marks_have(pairs_get(own, MARKS_VARIABLE), setting->name, value);
	if (outcome.kept)
		outcome.value = value;
	if (origin)
		TEXT_FORMAT(outcome.from, "%s%s:%u%s", outcome.kept ? "the user's own, over " : "",
			    origin->file, origin->line,
			    setting->force && !setting->extends ? ", forced" : "");
	return outcome;
}

static void show_text(const struct job_env *env, const struct strlist *own, struct buf *out)
{
	struct table table = {0};

	if (!env->count) {
		buf_puts(out, "The policy sets nothing for this job.\n");
		return;
	}
	TABLE_ROW(&table, "VARIABLE", "VALUE", "FROM");
	for (size_t i = 0; i < env->count; i++) {
		struct outcome outcome = outcome_of(&env->items[i], own);

		TABLE_ROW(&table, outcome.name, outcome.value[0] ? outcome.value : "\"\"",
			  outcome.from);
	}
	table_finish(&table, out);
}

static void put_members(const struct job_env *env, const struct strlist *own, bool values,
			struct buf *out)
{
	for (size_t i = 0; i < env->count; i++) {
		struct outcome outcome = outcome_of(&env->items[i], own);

		buf_printf(out, "%s\"%s\":", i ? "," : "", outcome.name);
		buf_json_string(out, values ? outcome.value : outcome.from);
	}
}

static void show_json(const struct job_env *env, const struct strlist *own, struct buf *out)
{
	buf_puts(out, "{\"env\":{");
	put_members(env, own, true, out);
	buf_puts(out, "},\"from\":{");
	put_members(env, own, false, out);
	buf_puts(out, "}}\n");
}

/* Between single quotes, only the quote itself is special. */
static void put_quoted(struct buf *out, const char *text)
{
	buf_putc(out, '\'');
	for (; *text; text++) {
		if (*text == '\'')
			buf_puts(out, "'\\''");
		else
			buf_putc(out, *text);
	}
	buf_putc(out, '\'');
}

/* Writes no comments, because an unquoted `eval $(...)` would join the lines into one. */
static void show_shell(const struct job_env *env, const struct strlist *own, struct buf *out)
{
	for (size_t i = 0; i < env->count; i++) {
		struct outcome outcome = outcome_of(&env->items[i], own);

		if (outcome.kept)
			continue;
		buf_printf(out, "export %s=", outcome.name);
		put_quoted(out, outcome.value);
		buf_puts(out, ";\n");
	}
}

void job_env_show(const struct job_env *env, const struct strlist *own, enum env_format format,
		  struct buf *out)
{
	(format == ENV_JSON    ? show_json
	 : format == ENV_SHELL ? show_shell
			       : show_text)(env, own, out);
}
