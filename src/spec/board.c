/* A group's `board`: the board ids that its adapters may have. */
#include <string.h>

#include "spec/internal.h"

bool spec_board_allowed(const struct spec_group *group, const char *board)
{
	for (size_t i = 0; i < group->boards.count; i++)
		if (glob_any_case(group->boards.items[i], board))
			return true;
	return !group->boards.count;
}

/* A comma suggests a list without brackets. A pasted id can contain an invisible character. */
static bool is_board(const char *text)
{
	for (const char *at = text; *at; at++)
		if (*at < ' ' || *at > '~' || *at == ',')
			return false;
	return text[0] && strlen(text) < NAME_SIZE;
}

int parse_boards(const struct yaml *node, struct strlist *boards, struct error *err)
{
	struct strlist typed = {0};
	int rc;

	if (yaml_count(node) > MOST_ENTRIES)
		return yaml_error(node, err, "more boards than the limit of %d", MOST_ENTRIES);
	rc = yaml_strings(node, &typed, err);
	if (rc == 0 && node && !typed.count)
		rc = yaml_error(node, err, "names no board; leave the key out to allow any");
	for (size_t i = 0; rc == 0 && i < typed.count; i++) {
		const char *board = text_trim(typed.items[i]);

		if (!is_board(board))
			rc = yaml_error(node, err,
					"expected a board id such as MT_0000000838, or a list of "
					"those in brackets, saw '%.80s'",
					board);
		else if (strlist_add(boards, board) < 0)
			rc = error_no_memory(err);
	}
	strlist_free(&typed);
	return rc;
}
