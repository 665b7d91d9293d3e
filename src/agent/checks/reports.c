#include "agent/checks/reports.h"

#include <errno.h>

#include "base/units.h"
#include "http/server.h"

static int apply(struct agent *agent, json_t *body, struct error *err)
{
	const char *name, *severity = "", *message = "", *ttl_text = NULL;
	json_error_t problem;
	int ok = 0, level;
	int64_t ttl = 0;

	errno = EINVAL;
	if (json_unpack_ex(body, &problem, JSON_STRICT, "{s:s, s?b, s?s, s?s, s?s}", "name", &name,
			   "ok", &ok, "severity", &severity, "message", &message, "ttl",
			   &ttl_text) < 0)
		return error_set(err,
				 "expected a name, with ok, or with severity, message and ttl: %s",
				 problem.text);
	if (ok && (severity[0] || ttl_text))
		return error_set(err, "a report that is ok has no severity and no ttl");
	if (ok)
		return agent_report_ok(agent, name, err);
	if ((level = name_index(severity_names, severity)) < 0)
		return error_set(err, "severity: expected info, warning or critical, saw '%.80s'",
				 severity);
	if (ttl_text && units_duration(ttl_text, &ttl, err) < 0)
		return error_prefix(err, "ttl");
	if (ttl_text && !ttl)
		return error_set(err,
				 "ttl: expected more than 0; leave it out for a report that stays");
	return agent_report(agent, name, (enum severity)level, message, ttl, err);
}

static void on_report(struct http_request *request, void *agent)
{
	size_t len;
	const char *text = http_body(request, &len);
	struct error err;
	json_t *body = json_parse(text, len, &err);

	if (!body)
		http_reply_error(request, 400, "%s", err.text);
	else if (apply(agent, body, &err) < 0)
		http_reply_error(request,
				 errno == ENOMEM   ? 500
				 : errno == ENOSPC ? 409
						   : 400,
				 "%s", err.text);
	else
		agent_reply_stored(agent, request,
				   json_pack("{s:s, s:b}", "verdict",
					     verdict_names[agent_judgement(agent)->verdict],
					     "stored", false));
	json_decref(body);
}

int reports_serve(struct agent *agent, struct error *err)
{
	return agent_route(agent, "POST", "/v1/reports", on_report, agent, err);
}
