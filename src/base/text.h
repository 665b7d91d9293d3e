/* Bounded strings, and comparisons of names. Any thread. */
#ifndef RIPSTOP_BASE_TEXT_H
#define RIPSTOP_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

#define DIGITS "0123456789"

/* A list of texts that ends with NULL: a map's known keys, or a program's arguments. */
#define TEXTS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* For char arrays. What does not fit is cut at a character's boundary. */
#define TEXT_SET(array, text) text_copy((array), sizeof(array), (text))
#define TEXT_FORMAT(array, ...) text_format((array), sizeof(array), __VA_ARGS__)
#define TEXT_APPEND(array, ...) text_append((array), sizeof(array), __VA_ARGS__)

/* Each returns whether everything fitted. A NULL text counts as empty. */
bool text_copy(char *to, size_t size, const char *text);
bool text_format(char *to, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
bool text_append(char *to, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);

/* The length of the UTF-8 character at `text`; 0 if it is invalid or the end. */
size_t text_char_length(const char *text);
/* The length of the no-break, zero-width or other space outside ASCII at `text`; else 0. */
size_t text_unusual_space(const char *text);
/* Replaces control characters and invalid UTF-8 by '?', byte for byte. */
void text_clean(char *text);
/* Cuts white space from the end, and returns the text past its leading white space. */
char *text_trim(char *text);
void text_lower(char *text);
/* Appends the first word of "link_down mlx5_4:1" as LinkDown, as far as it fits. */
void text_append_camel(char *to, size_t size, const char *words);

bool text_equal(const char *a, const char *b);
bool text_starts(const char *text, const char *prefix);
bool text_ends(const char *text, const char *suffix);
/* Runs of digits compare as numbers: mlx5_2 comes before mlx5_10. */
int text_compare_natural(const char *a, const char *b);
/* Only '*' and '?' are special. */
bool text_glob(const char *pattern, const char *text);
/* The entry of a NULL-terminated list that needs the fewest edits to become `word`. */
const char *text_nearest(const char *word, const char *const *known);
/* "; did you mean 'PREFIXword'?" if the nearest entry is close enough to be a typo; else "". */
struct text_hint {
	char text[128];
};
struct text_hint text_suggest(const char *word, const char *const *known, const char *prefix);

#endif
