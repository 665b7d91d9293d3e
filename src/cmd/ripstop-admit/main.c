#include <signal.h>

#include "admit/service/service.h"
#include "base/cli.h"
#include "base/clock.h"
#include "policy/policy.h"

static int check_tls_flags(struct webhook_options *options, struct error *err)
{
	struct cert_renewer_options *renewer = &options->renewer;

	if (!options->tls.cert)
		return error_set(err, "--tls-cert is missing: the API server speaks only TLS");
	if (!renewer->secret && (renewer->name || renewer->webhook || renewer->kubeconfig))
		return error_set(err, "--tls-name, --webhook and --kubeconfig need --tls-secret");
	if (renewer->secret && (!renewer->name || !renewer->webhook))
		return error_set(err, "--tls-secret needs --tls-name and --webhook");
	if (renewer->secret && options->tls.key)
		return error_set(err,
				 "--tls-secret writes the key to --tls-cert; leave --tls-key out");
	if (!options->tls.key)
		options->tls.key = options->tls.cert;
	renewer->file = options->tls.cert;
	return 0;
}

int main(int argc, char **argv)
{
	struct webhook_options o = {
		.policy = POLICY_FILE, .listen = ":8443", .renewer.interval = 10 * SECOND};
	const struct flag flags[] = {
		{"policy", "FILE", "the job policy (" POLICY_FILE ")", .text = &o.policy},
		{"spec", "FILE", "the spec, for ${ports.GROUP}", .text = &o.spec},
		{"listen", "ADDR:PORT", "where to serve (:8443)", .text = &o.listen},
		{"gpu-resource", "GLOB", "another resource that is a GPU; may be repeated",
		 .list = &o.gpu_resources},
		{"watch-dir", "DIR", "the nodes' folder for watches (" DEFAULT_WATCH_DIR ")",
		 .text = &o.folders.watch},
		{"trace-dir", "DIR", "the nodes' folder with the tracer (" DEFAULT_TRACE_DIR ")",
		 .text = &o.folders.trace},
		{"tls-cert", "FILE", "the certificate", .text = &o.tls.cert},
		{"tls-key", "FILE", "its key, if that is not in the same file", .text = &o.tls.key},
		{"tls-secret", "NS/NAME",
		 "make and renew both in this Secret, and write --tls-cert",
		 .text = &o.renewer.secret},
		{"tls-name", "HOST", "the name or address to make them for",
		 .text = &o.renewer.name},
		{"tls-interval", "TIME", "how often to check the Secret (10s)",
		 .duration = &o.renewer.interval},
		{"webhook", "NAME", "the MutatingWebhookConfiguration that is to trust them",
		 .text = &o.renewer.webhook},
		{"kubeconfig", "FILE", "how to reach the cluster from outside it",
		 .text = &o.renewer.kubeconfig},
		{0},
	};
	struct error err;
	int rc;

	cli_parse(&(struct cli){"ripstop-admit [OPTION...]",
				"A Kubernetes admission webhook that gives GPU containers the job "
				"policy's variables.",
				flags},
		  argc, argv);
	signal(SIGPIPE, SIG_IGN);
	rc = check_tls_flags(&o, &err) < 0 ? -1 : webhook_run(&o, &err);
	strlist_free(&o.gpu_resources);
	return rc < 0 ? cli_fail(&err) : 0;
}
