#include "lease/service/service.h"

#include <errno.h>
#include <event2/event.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"
#include "http/server.h"
#include "lease/secrets.h"
#include "lease/service/alarms.h"
#include "slurm/queue.h"

struct service {
	const struct lease_config *config;
	atomic_bool stopping;
	int stop_fd; /* readable once `stopping` is set */

	struct lease_manager *manager; /* these three belong to the thread of the rounds */
	struct lease_renewer renewer;
	struct alarms alarms;

	struct event_base *loop; /* these four belong to the HTTP thread */
	struct event *stop_event;
	struct http_server *server;
	struct allocator allocator;

	pthread_mutex_t lock;
	struct lease_renewer_status status; /* of the last round; under `lock` */
};

static void publish_status(struct service *service)
{
	const struct lease_renewer_status *status = &service->renewer.status;

	for (int i = 0; i < DUTY_COUNT; i++) {
		const char *now = status->problems[i].text,
			   *before = service->status.problems[i].text;

		if (*now && !text_equal(now, before))
			log_error("%s: %s; trying again", duty_names[i], now);
		else if (*before && !*now)
			log_info("%s: works again", duty_names[i]);
	}
	pthread_mutex_lock(&service->lock);
	service->status = *status;
	pthread_mutex_unlock(&service->lock);
}

static void *make_rounds(void *arg)
{
	struct service *service = arg;
	struct pollfd stop = {service->stop_fd, POLLIN, 0};

	for (;;) {
		int64_t due = lease_renewer_round(&service->renewer, clock_now());

		if (atomic_load(&service->stopping))
			return NULL;
		publish_status(service);
		alarms_update(&service->alarms, &service->renewer.status, clock_now(),
			      &service->stopping);

		int64_t left = due - clock_mono();

		if (poll(&stop, 1, (int)MIN(MAX(left, 1), HOUR)) > 0)
			return NULL;
	}
}

static void get_metrics(struct http_request *request, void *arg)
{
	struct service *service = arg;
	struct buf out = {0};

	pthread_mutex_lock(&service->lock);
	lease_renewer_metrics(&service->status, &out);
	pthread_mutex_unlock(&service->lock);
	http_reply(request, 200, METRICS_CONTENT_TYPE, &out);
}

static void get_health(struct http_request *request, void *arg)
{
	http_reply_text(request, 200, "ok\n");
}

/* Anyone may ask, since only the job's own user can decode the answer. */
static void get_secrets(struct http_request *request, void *arg)
{
	struct service *service = arg;
	const char *owner = http_query(request, "owner");
	struct lease lease = {0};
	struct buf sealed = {0};
	struct error err;
	int rc = ALLOCATOR_NONE;

	if (owner && is_job_run_name(owner))
		rc = allocator_find(&service->allocator, owner, &lease, &err);
	if (rc == ALLOCATOR_NONE || (rc == 0 && lease.uid == NO_USER))
		http_reply_error(request, 404, "no job of that name got a cookie from the prolog");
	else if (rc < 0 || secrets_seal(&lease, service->config->slurm.munge_socket,
					&service->stopping, &sealed, &err) < 0)
		http_reply_error(request, 503, "%s", err.text);
	else
		http_reply(request, 200, HTTP_TEXT, &sealed);
	buf_free(&sealed);
	lease_free(&lease);
}

static void *answer_requests(void *service)
{
	event_base_dispatch(((struct service *)service)->loop);
	return NULL;
}

static void break_loop(evutil_socket_t fd, short what, void *loop)
{
	event_base_loopbreak(loop);
}

static int add_routes(struct service *service, struct error *err)
{
	struct http_server *server = service->server;

	if (http_server_route(server, "GET", "/metrics", get_metrics, service, err) < 0 ||
	    http_server_route(server, "GET", "/healthz", get_health, service, err) < 0)
		return -1;
	if (service->config->pool.kind != KIND_COOKIE)
		return 0;
	service->allocator.pool = &service->config->pool;
	if (!(service->allocator.store =
		      store_open(&service->config->store, &service->stopping, err)))
		return -1;
	return http_server_route(server, "GET", SECRETS_PATH, get_secrets, service, err);
}

/* If the default port is taken, perhaps by another pool, renewals go on without HTTP. */
static int open_server(struct service *service, const char *address, struct error *err)
{
	const struct http_options options = {.body_limit = 1024, .warn = log_warning};

	if (!(service->loop = event_base_new()) ||
	    !(service->stop_event = event_new(service->loop, service->stop_fd, EV_READ, break_loop,
					      service->loop)) ||
	    event_add(service->stop_event, NULL) < 0)
		return error_no_memory(err);
	if (!(service->server = http_server_create(service->loop, &options, err)) ||
	    add_routes(service, err) < 0)
		return -1;
	if (http_server_listen(service->server, address ? address : LEASE_LISTEN, NULL, err) == 0)
		log_info("serving metrics on port %d", http_server_port(service->server));
	else if (address)
		return -1;
	else
		log_warning("%s; serving no metrics until 'listen' names a free port", err->text);
	return 0;
}

static int list_jobs(const atomic_bool *cancel, struct job_table *jobs, struct error *err)
{
	const struct slurm_client client = lease_slurm_client(cancel);

	if (slurm_list_jobs(&client, jobs, err) < 0)
		return error_prefix(err, "cannot ask Slurm which jobs live, so nothing is freed");
	return 0;
}

/* A damaged SQLite file stops the start. etcd may only be down, which raises an alarm instead. */
static int open_renewer(struct service *service, struct error *err)
{
	const struct lease_config *config = service->config;
	struct lease_state state = {0};
	int rc = 0;

	if (!(service->manager =
		      lease_manager_create(config, &service->stopping, log_warning, err)))
		return -1;
	service->renewer = (struct lease_renewer){
		service->manager, config->slurm.scheduler ? list_jobs : NULL, log_info};
	if (config->store.path)
		rc = allocator_dump(&service->manager->allocator, &state, err);
	lease_state_free(&state);
	return rc;
}

static int run_threads(struct service *service, const sigset_t *signals, struct error *err)
{
	void *(*const bodies[])(void *) = {make_rounds, answer_requests};
	pthread_t threads[2];
	int started = 0, rc = 0, number;

	while (started < 2 &&
	       !(rc = pthread_create(&threads[started], NULL, bodies[started], service)))
		started++;
	if (rc == 0)
		sigwait(signals, &number);
	atomic_store(&service->stopping, true);
	eventfd_write(service->stop_fd, 1);
	while (started)
		pthread_join(threads[--started], NULL);
	errno = rc;
	return rc ? error_errno(err, "cannot start a thread") : 0;
}

int service_run(struct service *service, const char *address, const sigset_t *signals,
		struct error *err)
{
	if (open_renewer(service, err) < 0 ||
	    open_server(service, address ? address : service->config->listen, err) < 0)
		return -1;
	return run_threads(service, signals, err);
}

static int set_up(struct service *service, const struct lease_config *config, struct error *err)
{
	*service = (struct service){.config = config, .lock = PTHREAD_MUTEX_INITIALIZER};
	if ((service->stop_fd = eventfd(0, EFD_CLOEXEC)) < 0)
		return error_errno(err, "cannot make an event descriptor");
	return alarms_open(&service->alarms, config, err);
}

struct service *service_create(const struct lease_config *config, struct error *err)
{
	struct service *service = malloc(sizeof *service);

	if ((service ? set_up(service, config, err) : error_no_memory(err)) == 0)
		return service;
	service_destroy(service);
	return NULL;
}

void service_destroy(struct service *service)
{
	if (!service)
		return;
	http_server_destroy(service->server);
	if (service->stop_event)
		event_free(service->stop_event);
	if (service->loop)
		event_base_free(service->loop);
	store_close(service->allocator.store);
	alarms_close(&service->alarms);
	lease_renewer_free(&service->renewer);
	lease_manager_destroy(service->manager);
	file_close(service->stop_fd);
	free(service);
}
