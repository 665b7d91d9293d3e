/*
 * Reads one HTTP/1.x request from bytes as they arrive, and does no I/O. It refuses any request
 * whose length two parsers could read differently. Private to src/http. Any thread.
 */
#ifndef RIPSTOP_HTTP_PARSE_H
#define RIPSTOP_HTTP_PARSE_H

#include "base/buf.h"

enum parse_state {
	PARSE_START,
	PARSE_HEADERS,
	PARSE_BODY,
	PARSE_CHUNK_SIZE,
	PARSE_CHUNK,
	PARSE_CHUNK_END,
	PARSE_TRAILERS,
	PARSE_DONE,
	PARSE_FAILED,
};

/* Start it as {.body_limit = N}. */
struct http_parser {
	size_t body_limit;
	enum parse_state state;

	char method[16];
	struct buf path;
	struct buf query, headers; /* names and values in turn, each ended by a NUL */
	struct buf body;
	bool http10;
	bool keep_alive;
	bool wants_continue; /* the peer waits for "100 Continue" before it sends the body */

	int status; /* of a failure */
	const char *why;

	struct buf line;
	size_t head_size; /* trailers count too */
	size_t left;	  /* of the body or the chunk */
};

/* Returns how many bytes it took, which is all of them unless it is done or has failed. */
size_t http_parse(struct http_parser *parser, const char *data, size_t len);
const char *http_parser_header(const struct http_parser *parser, const char *name);
const char *http_parser_query(const struct http_parser *parser, const char *name);
/* The bytes that it holds. */
size_t http_parser_size(const struct http_parser *parser);
/* Frees its memory, and makes it ready for the next request. */
void http_parser_reset(struct http_parser *parser);

#endif
