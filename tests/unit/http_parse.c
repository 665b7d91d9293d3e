#include "unit.h"

#include "base/array.h"
#include "http/parse.h"
#include "http/server.h"

#define POST "POST /x HTTP/1.1\r\n"
#define CHUNKED POST "Transfer-Encoding: chunked\r\n\r\n"

/* Feeds it in pieces of random sizes, and returns how much was taken. */
static size_t feed(struct http_parser *parser, const char *text, uint64_t *seed)
{
	size_t len = strlen(text), used = 0;

	while (used < len && parser->state < PARSE_DONE) {
		size_t piece = 1 + next_random(seed) % (len - used);

		used += http_parse(parser, text + used, piece);
	}
	return used;
}

static void a_request_reads_the_same_however_it_is_cut(void **state)
{
	static const char *const requests[] = {
		"\r\nPOST /x?a=1+2&b=%26%c3%a9&c HTTP/1.1\r\nx-a:  b c \r\nContent-Length: 11\r\n\r\n"
		"hello world",
		"POST http://host/x?c=&b=%26%C3%A9&a=1%202 HTTP/1.1\nX-A:b c\n"
		"transfer-encoding: Chunked\n\n5;x=y\r\nhello\r\n6\r\n world\r\n0\r\nT: 1\r\n\r\n",
	};
	struct http_parser parser = {.body_limit = 11};
	uint64_t seed = 1;

	for (size_t i = 0; i < 400; i++) {
		struct buf text = {0};

		buf_printf(&text, "%sGET /next", requests[i % 2]);
		assert_int_equal(feed(&parser, text.data, &seed), strlen(requests[i % 2]));
		assert_int_equal(parser.state, PARSE_DONE);
		assert_string_equal(parser.method, "POST");
		assert_string_equal(parser.path.data, "/x");
		assert_string_equal(http_parser_query(&parser, "a"), "1 2");
		assert_string_equal(http_parser_query(&parser, "b"), "&\xc3\xa9");
		assert_string_equal(http_parser_query(&parser, "c"), "");
		assert_null(http_parser_query(&parser, "1 2"));
		assert_string_equal(http_parser_header(&parser, "X-a"), "b c");
		assert_string_equal(parser.body.data, "hello world");
		http_parser_reset(&parser);
		buf_free(&text);
	}
}

static void ambiguous_framing_is_refused(void **state)
{
	static const struct {
		const char *text;
		int status;
	} cases[] = {
		{"hello\r\n", 400},
		{"\x16\x03\x01", 400},
		{"GET  /x HTTP/1.1\r\n", 400},
		{"GET /x HTTP/2.0\r\n", 400},
		{"GET x HTTP/1.1\r\n", 400},
		{"GET /x?a=%2 HTTP/1.1\r\n", 400},
		{"GET /x?a=%00 HTTP/1.1\r\n", 400},
		{POST "A : b\r\n", 400},
		{POST "A: b\r\n folded\r\n", 400},
		{POST "A: b\rContent-Length: 1\r\n", 400},
		{POST "Content-Length: -1\r\n\r\n", 400},
		{POST "Content-Length: 0x1\r\n\r\n", 400},
		{POST "Content-Length:\r\n\r\n", 400},
		{POST "Content-Length: 1\r\ncontent-length: 1\r\n", 400},
		{POST "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", 400},
		{POST "Transfer-Encoding: gzip, chunked\r\n\r\n", 400},
		{POST "Content-Length: 11\r\n\r\n", 413},
		{POST "Content-Length: 18446744073709551617\r\n\r\n", 413},
		{CHUNKED "g\r\n", 400},
		{CHUNKED "0x1\r\n", 400},
		{CHUNKED "1\n", 400},
		{CHUNKED "1\r\nab\r\n", 400},
		{CHUNKED "6\r\nabcdef\r\n5\r\n", 413},
		{CHUNKED "10000000000000001\r\n", 413},
	};
	struct http_parser parser = {.body_limit = 10};
	uint64_t seed = 2;

	for (size_t i = 0; i < COUNT(cases); i++) {
		feed(&parser, cases[i].text, &seed);
		if (parser.state != PARSE_FAILED || parser.status != cases[i].status)
			fail_msg("got %d for %s", parser.status, cases[i].text);
		assert_null(http_parser_query(&parser, "a"));
		http_parser_reset(&parser);
	}
}

static void endless_headers_and_trailers_are_refused(void **state)
{
	static const char *const starts[] = {POST, CHUNKED "0\r\n"};
	struct http_parser parser = {.body_limit = 10};
	uint64_t seed = 3;

	for (size_t i = 0; i < COUNT(starts); i++) {
		size_t taken = feed(&parser, starts[i], &seed);

		while (parser.state < PARSE_DONE && taken < 2 * HTTP_HEAD_LIMIT)
			taken += feed(&parser, "A: b\r\n", &seed);
		assert_int_equal(parser.status, 431);
		assert_in_range(taken, HTTP_HEAD_LIMIT, HTTP_HEAD_LIMIT + 16);
		http_parser_reset(&parser);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_request_reads_the_same_however_it_is_cut),
		cmocka_unit_test(ambiguous_framing_is_refused),
		cmocka_unit_test(endless_headers_and_trailers_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
