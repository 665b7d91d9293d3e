#include "agent/rights.h"

#include <unistd.h>

static int refuse(int status, const char *why, struct error *err)
{
	error_set(err, "%s", why);
	return status;
}

int rights_check(const struct config *config, const struct http_request *request, struct error *err)
{
	const struct http_peer *peer = http_peer(request);

	if (peer->local && (peer->uid == 0 || peer->uid == geteuid()))
		return RIGHTS_GRANTED;
	if (peer->local)
		return refuse(403, "only root and the agent's own user may write; try sudo", err);
	if (peer->certified)
		return RIGHTS_GRANTED;
	if (!config->token_file && config->tls.client_ca)
		return refuse(403, "a write needs a client certificate that the agent trusts", err);
	if (!config->token_file)
		return refuse(403, "TCP is read-only until token_file or tls.client_ca is set",
			      err);
	if (!peer->tls && !peer->loopback)
		return refuse(403, "the token counts only over TLS or loopback; set up tls", err);
	if (!http_bearer(request))
		return refuse(401, "a write needs the header 'Authorization: Bearer TOKEN'", err);
	return RIGHTS_BY_TOKEN;
}
