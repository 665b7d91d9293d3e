/*
 * Checks bearer tokens against token_file. Each request waits for a read of the file that began
 * after the request arrived, so a token that is replaced or removed stops working at once. While
 * the file hangs, the outcome of the last read decides. The loop's thread, but for
 * token_check_file.
 */
#ifndef RIPSTOP_AGENT_TOKEN_H
#define RIPSTOP_AGENT_TOKEN_H

#include "http/server.h"

/* `refusal` is 0 if the token is right. Otherwise it is an HTTP status, and `why` is the cause. */
typedef void token_verified(struct http_request *request, int refusal, const char *why, void *arg);

/* Fails unless the file holds a token. It blocks. */
int token_check_file(const char *path, struct error *err);

/* Reads the file once, and fails likewise. */
struct token *token_create(struct event_base *loop, const char *path, struct error *err);
/* The server frees the requests that still wait. */
void token_destroy(struct token *token);

/* Calls `verified` now or later, in the order of the requests. */
void token_verify(struct token *token, struct http_request *request, token_verified *verified,
		  void *arg);
int token_status(const struct token *token, json_t *status);

#endif
