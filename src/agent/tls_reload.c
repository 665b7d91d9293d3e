#include "agent/tls_reload.h"

#include <stdlib.h>

#include "agent/file_worker.h"
#include "agent/timer.h"
#include "base/log.h"
#include "http/tls.h"

/* The worker's job. */
struct loader {
	struct tls *tls;
	bool refused;
	struct error error;
};

struct tls_reload {
	struct http_server *server;
	struct file_worker *worker;
	struct loader *loader;
	struct event *timer;
};

static void load(void *job)
{
	struct loader *loader = job;

	loader->refused = tls_load_changes(loader->tls, &loader->error) < 0;
}

static void free_loader(void *job)
{
	struct loader *loader = job;

	tls_destroy(loader->tls);
	free(loader);
}

static void on_loaded(void *arg)
{
	struct tls_reload *reload = arg;

	if (reload->loader->refused)
		log_warning("%s; the last good certificate stays in use",
			    reload->loader->error.text);
	http_server_use_tls(reload->server, reload->loader->tls);
	timer_start(reload->timer, SECOND);
}

static void on_timer(int fd, short what, void *arg)
{
	struct tls_reload *reload = arg;

	file_worker_start(reload->worker, load, on_loaded, FILE_READ_DEADLINE);
}

static int set_up(struct tls_reload *reload, struct event_base *loop, const struct http_tls *files,
		  struct error *err)
{
	struct file_worker_options options = {
		.files = "the TLS files",
		.effect = "the last good certificates stay in use",
		.job = reload->loader = calloc(1, sizeof *reload->loader),
		.free_job = free_loader,
		.owner = reload,
	};

	if (!(reload->worker = file_worker_create(loop, &options, err)) ||
	    !(reload->loader->tls = tls_create(files, err)) ||
	    timer_new(&reload->timer, loop, on_timer, reload, err) < 0)
		return -1;
	on_loaded(reload);
	return 0;
}

struct tls_reload *tls_reload_create(struct event_base *loop, struct http_server *server,
				     const struct http_tls *files, struct error *err)
{
	struct tls_reload *reload = calloc(1, sizeof *reload);

	if (!reload) {
		error_no_memory(err);
		return NULL;
	}
	reload->server = server;
	if (set_up(reload, loop, files, err) == 0)
		return reload;
	tls_reload_destroy(reload);
	return NULL;
}

void tls_reload_destroy(struct tls_reload *reload)
{
	if (!reload)
		return;
	file_worker_destroy(reload->worker);
	timer_free(reload->timer);
	free(reload);
}

int tls_reload_status(const struct tls_reload *reload, json_t *status)
{
	return file_worker_status(reload->worker, status);
}
