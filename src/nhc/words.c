#include "nhc/words.h"

#include <string.h>

#define BLANKS " \t"

/* Within double quotes, a '$' that starts no name is an ordinary character. */
static bool needs_shell(const char *at, char quote)
{
	if (quote == '\'')
		return false;
	if (*at == '$')
		return !strchr(quote ? "\"/|) " : "/ ", at[1]);
	return *at == '`' || (!quote && strchr(";&|<>(){}~", *at));
}

/* Returns the text after the word, or NULL. */
static const char *read_word(const char *at, struct buf *word, struct error *err)
{
	char quote = '\0';

	for (; *at && (quote || !strchr(BLANKS, *at)); at++) {
		if (needs_shell(at, quote)) {
			error_set(err, "only a shell can work out '%.20s'", at);
			return NULL;
		}
		if (*at == quote)
			quote = '\0';
		else if (!quote && strchr("'\"", *at))
			quote = *at;
		else if (*at == '\\' && at[1] &&
			 (!quote || (quote == '"' && strchr("$`\"\\", at[1]))))
			buf_putc(word, *++at);
		else
			buf_putc(word, *at);
	}
	if (quote)
		error_set(err, "its quote %c is not closed", quote);
	return quote ? NULL : at;
}

int nhc_words(const char *text, struct strlist *words, struct error *err)
{
	struct buf word = {0};

	while (text && *(text += strspn(text, BLANKS)) && *text != '#') {
		buf_reset(&word);
		text = read_word(text, &word, err);
		if (text && (word.failed || strlist_add(words, buf_text(&word)) < 0)) {
			error_no_memory(err);
			text = NULL;
		}
	}
	buf_free(&word);
	return text ? 0 : -1;
}
