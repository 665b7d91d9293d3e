#include "http/parse.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "http/server.h"

enum { CHUNK_LINE_LIMIT = 256 };

static void fail(struct http_parser *parser, int status, const char *why)
{
	parser->state = PARSE_FAILED;
	parser->status = status;
	parser->why = why;
}

static const char *find(const struct buf *pairs, const char *name,
			int (*compare)(const char *, const char *))
{
	for (size_t at = 0; !pairs->failed && at < pairs->len;) {
		const char *key = pairs->data + at, *value = key + strlen(key) + 1;

		if (compare(key, name) == 0)
			return value;
		at = (size_t)(value - pairs->data) + strlen(value) + 1;
	}
	return NULL;
}

const char *http_parser_header(const struct http_parser *parser, const char *name)
{
	return find(&parser->headers, name, strcasecmp);
}

const char *http_parser_query(const struct http_parser *parser, const char *name)
{
	return find(&parser->query, name, strcmp);
}

static size_t token_length(const char *text)
{
	size_t len = 0;

	while (isalnum((unsigned char)text[len]) ||
	       (text[len] && strchr("!#$%&'*+-.^_`|~", text[len])))
		len++;
	return len;
}

/* Appends the decoded text and a NUL. */
static bool add_decoded(struct buf *out, const char *text)
{
	for (; *text; text++) {
		char c = *text == '+' ? (char)' ' : *text;

		if (c == '%') {
			if (!isxdigit((unsigned char)text[1]) || !isxdigit((unsigned char)text[2]))
				return false;
			if (!(c = (char)strtol((char[]){text[1], text[2], '\0'}, NULL, 16)))
				return false;
			text += 2;
		}
		buf_putc(out, c);
	}
	buf_putc(out, '\0');
	return true;
}

static void take_target(struct http_parser *parser, char *target)
{
	const char *path = strsep(&target, "?");

	/* The form that is sent to proxies, which a server has to accept too. */
	if (text_starts(path, "http://") || text_starts(path, "https://"))
		path = strchr(strstr(path, "//") + 2, '/');
	if (!path || path[0] != '/') {
		fail(parser, 400, "the request's path must start with /");
		return;
	}
	buf_puts(&parser->path, path);
	while (target) {
		char *value = strsep(&target, "&");
		const char *name = strsep(&value, "=");

		if (!add_decoded(&parser->query, name) ||
		    !add_decoded(&parser->query, value ? value : "")) {
			/* or a name could be left without its value */
			buf_reset(&parser->query);
			fail(parser, 400, "a % in the query needs two hex digits, and not 00");
			return;
		}
	}
}

static void take_request_line(struct http_parser *parser, char *line)
{
	const char *method = strsep(&line, " ");
	char *target = strsep(&line, " ");

	if (!line || !method[0] || method[token_length(method)] ||
	    !TEXT_SET(parser->method, method) ||
	    !(text_equal(line, "HTTP/1.1") || text_equal(line, "HTTP/1.0"))) {
		fail(parser, 400, "expected a request line such as: GET /healthz HTTP/1.1");
		return;
	}
	parser->http10 = text_equal(line, "HTTP/1.0");
	parser->state = PARSE_HEADERS;
	take_target(parser, target);
}

static bool must_be_single(const char *name)
{
	return !strcasecmp(name, "Content-Length") || !strcasecmp(name, "Transfer-Encoding") ||
	       !strcasecmp(name, "Authorization");
}

static void take_header(struct http_parser *parser, char *line)
{
	size_t len = token_length(line);
	const char *value;

	if (!len || line[len] != ':') {
		fail(parser, 400, "expected a header of the form Name: value");
		return;
	}
	line[len] = '\0';
	if (must_be_single(line) && http_parser_header(parser, line)) {
		fail(parser, 400, "Content-Length, Transfer-Encoding or Authorization is repeated");
		return;
	}
	value = text_trim(line + len + 1);
	buf_add(&parser->headers, line, len + 1);
	buf_add(&parser->headers, value, strlen(value) + 1);
}

/* `digits` was checked. A number that overflows comes back as the largest, and so is refused. */
static void expect_bytes(struct http_parser *parser, const char *digits, int base,
			 enum parse_state some, enum parse_state none)
{
	unsigned long long size = strtoull(digits, NULL, base);

	if (size > parser->body_limit - parser->body.len) {
		fail(parser, 413, "the body is too large");
		return;
	}
	parser->left = (size_t)size;
	parser->state = size ? some : none;
}

static bool header_has(const struct http_parser *parser, const char *name, const char *word)
{
	const char *value = http_parser_header(parser, name);

	return value && strcasestr(value, word);
}

static void end_headers(struct http_parser *parser)
{
	const char *length = http_parser_header(parser, "Content-Length");
	const char *coding = http_parser_header(parser, "Transfer-Encoding");

	parser->keep_alive = parser->http10 ? header_has(parser, "Connection", "keep-alive")
					    : !header_has(parser, "Connection", "close");
	if (coding && (length || parser->http10 || strcasecmp(coding, "chunked") != 0))
		fail(parser, 400, "Transfer-Encoding must be chunked, with no Content-Length");
	else if (coding)
		parser->state = PARSE_CHUNK_SIZE;
	else if (length && (!length[0] || length[strspn(length, DIGITS)]))
		fail(parser, 400, "Content-Length must be a number");
	else
		expect_bytes(parser, length ? length : "0", 10, PARSE_BODY, PARSE_DONE);
	parser->wants_continue = parser->state < PARSE_DONE && !parser->http10 &&
				 header_has(parser, "Expect", "100-continue");
}

static void take_chunk_size(struct http_parser *parser, const char *line)
{
	size_t len = strspn(line, "0123456789abcdefABCDEF");

	if (!len || (line[len] && line[len] != ';'))
		fail(parser, 400, "expected a chunk's size in hex");
	else
		expect_bytes(parser, line, 16, PARSE_CHUNK, PARSE_TRAILERS);
}

static void take_line(struct http_parser *parser, char *line)
{
	switch (parser->state) {
	case PARSE_START:
		if (line[0])
			take_request_line(parser, line);
		break;
	case PARSE_HEADERS:
		if (line[0])
			take_header(parser, line);
		else
			end_headers(parser);
		break;
	case PARSE_CHUNK_SIZE:
		take_chunk_size(parser, line);
		break;
	case PARSE_CHUNK_END:
		parser->state = PARSE_CHUNK_SIZE;
		if (line[0])
			fail(parser, 400, "a chunk is longer than its size");
		break;
	default:
		if (!line[0])
			parser->state = PARSE_DONE;
	}
}

static bool in_chunk_line(const struct http_parser *parser)
{
	return parser->state == PARSE_CHUNK_SIZE || parser->state == PARSE_CHUNK_END;
}

/* A bare line feed, as typed into nc, may end a line of the head but not of a chunk. */
static void end_line(struct http_parser *parser)
{
	char *line = parser->line.data;
	size_t len = parser->line.len - 1;
	bool crlf = len && line[len - 1] == '\r';

	line[len - crlf] = '\0';
	parser->line.len = 0;
	if (strchr(line, '\r') || (!crlf && in_chunk_line(parser)))
		fail(parser, 400, "a line must end with CR LF");
	else
		take_line(parser, line);
}

static bool has_control(const char *data, size_t len)
{
	for (size_t i = 0; i < len; i++)
		if (iscntrl((unsigned char)data[i]) && data[i] != '\t' && data[i] != '\r' &&
		    data[i] != '\n')
			return true;
	return false;
}

static size_t feed_line(struct http_parser *parser, const char *data, size_t len)
{
	const char *end = memchr(data, '\n', len);

	if (end)
		len = (size_t)(end - data) + 1;
	if (!in_chunk_line(parser))
		parser->head_size += len;
	if (has_control(data, len)) {
		fail(parser, 400, "this is not plain HTTP: it has control characters");
	} else if (parser->head_size > HTTP_HEAD_LIMIT) {
		fail(parser, parser->state == PARSE_START ? 414 : 431,
		     "the request line and headers are over the limit of 16 KiB");
	} else if (in_chunk_line(parser) && parser->line.len + len > CHUNK_LINE_LIMIT) {
		fail(parser, 400, "a chunk's first or last line is too long");
	} else {
		buf_add(&parser->line, data, len);
		if (end && !parser->line.failed)
			end_line(parser);
	}
	return len;
}

static size_t feed_body(struct http_parser *parser, const char *data, size_t len)
{
	if (len > parser->left)
		len = parser->left;
	buf_add(&parser->body, data, len);
	parser->left -= len;
	if (!parser->left)
		parser->state = parser->state == PARSE_BODY ? PARSE_DONE : PARSE_CHUNK_END;
	return len;
}

size_t http_parse(struct http_parser *parser, const char *data, size_t len)
{
	size_t used = 0;

	while (used < len && parser->state < PARSE_DONE) {
		if (parser->state == PARSE_BODY || parser->state == PARSE_CHUNK)
			used += feed_body(parser, data + used, len - used);
		else
			used += feed_line(parser, data + used, len - used);
		if (parser->line.failed || parser->path.failed || parser->query.failed ||
		    parser->headers.failed || parser->body.failed)
			fail(parser, 500, "out of memory");
	}
	return used;
}

size_t http_parser_size(const struct http_parser *parser)
{
	return parser->head_size + parser->body.len;
}

void http_parser_reset(struct http_parser *parser)
{
	buf_free(&parser->path);
	buf_free(&parser->query);
	buf_free(&parser->headers);
	buf_free(&parser->body);
	buf_free(&parser->line);
	*parser = (struct http_parser){.body_limit = parser->body_limit};
}
