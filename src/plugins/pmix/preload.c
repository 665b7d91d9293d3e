/* The calls that libripstop-pmix.so takes over. What Ripstop does not serve goes on to libpmix. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "plugins/pmix/monitors.h"
#include "plugins/pmix/real.h"

#define EXPORT __attribute__((visibility("default")))

/* A macro over PMIx_Process_monitor_nb in version 4, and a function in later ones. */
#undef PMIx_Heartbeat
EXPORT void PMIx_Heartbeat(void);

/* Set once libpmix holds a heartbeat monitor. From then on, it must get every beat too. */
static atomic_bool real_has_monitors;

static bool has_key(const pmix_info_t *info, const char *key)
{
	return strncmp(info->key, key, PMIX_MAX_KEYLEN) == 0;
}

static const char *text_of(const pmix_info_t *info)
{
	return info->value.type == PMIX_STRING ? info->value.data.string : NULL;
}

/* The standard says uint32_t, but libpmix never checks, so programs pass other integers too. */
static int read_count(const pmix_value_t *value, uint32_t *count)
{
	int64_t number = -1;

	if (value->type == PMIX_UINT32 || value->type == PMIX_UINT)
		number = value->data.uint32;
	else if (value->type == PMIX_INT32 || value->type == PMIX_INT)
		number = value->data.int32;
	else if (value->type == PMIX_UINT64 || value->type == PMIX_INT64)
		number = value->data.int64;
	else if (value->type == PMIX_SIZE)
		number = (int64_t)value->data.size;
	else if (value->type == PMIX_UINT16)
		number = value->data.uint16;
	else if (value->type == PMIX_UINT8)
		number = value->data.uint8;
	*count = (uint32_t)number;
	return number >= 0 && number <= UINT32_MAX ? 0 : -1;
}

static int read_directive(const pmix_info_t *info, struct monitor_request *request)
{
	if (has_key(info, PMIX_MONITOR_HEARTBEAT_TIME))
		return read_count(&info->value, &request->seconds);
	if (has_key(info, PMIX_MONITOR_HEARTBEAT_DROPS))
		return read_count(&info->value, &request->drops);
	if (has_key(info, PMIX_MONITOR_ID))
		request->id = text_of(info);
	if (has_key(info, PMIX_RANGE) && info->value.data.range != PMIX_RANGE_UNDEF)
		request->range = info->value.data.range;
	return request->range > PMIX_RANGE_PROC_LOCAL ? -1 : 0;
}

static bool is_initialized(void)
{
	__typeof__(PMIx_Initialized) *initialized = REAL(PMIx_Initialized);

	return initialized && initialized();
}

/*
 * The daemons of Open MPI 4 forward an alert under another code, and with libpmix 4.2.2 they
 * deadlock doing so. Slurm's daemons end the step. An alert that stays on the node reaches neither.
 */
static pmix_data_range_t safe_range(pmix_data_range_t range)
{
	const char *widest = getenv("RIPSTOP_PMIX_RANGE");

	if (range == PMIX_RANGE_PROC_LOCAL)
		return range;
	if (getenv("OMPI_MCA_orte_local_daemon_uri") || (widest && !strcasecmp(widest, "node")))
		return PMIX_RANGE_LOCAL;
	return range;
}

static pmix_status_t start(const pmix_info_t *directives, size_t count)
{
	struct monitor_request request = {.range = PMIX_RANGE_NAMESPACE};
	pmix_status_t status = PASS_ON;
	bool valid = true;

	if (!is_initialized())
		return PASS_ON;
	for (size_t i = 0; directives && i < count; i++)
		valid &= read_directive(&directives[i], &request) == 0;
	if (!valid || !request.seconds)
		return PMIX_ERR_BAD_PARAM;
	/* A custom range needs a list of processes, which our monitors do not store. */
	if (request.range != PMIX_RANGE_CUSTOM) {
		request.range = safe_range(request.range);
		status = monitors_start(&request);
	}
	if (status == PASS_ON)
		real_has_monitors = true;
	return status;
}

static pmix_status_t beat(void)
{
	return monitors_beat() && !real_has_monitors ? PMIX_SUCCESS : PASS_ON;
}

static pmix_status_t serve(const pmix_info_t *monitor, const pmix_info_t *directives, size_t count)
{
	if (!monitor)
		return PASS_ON;
	if (has_key(monitor, PMIX_SEND_HEARTBEAT))
		return beat();
	if (has_key(monitor, PMIX_MONITOR_HEARTBEAT))
		return start(directives, count);
	if (has_key(monitor, PMIX_MONITOR_CANCEL))
		return monitors_cancel(text_of(monitor)) ? PMIX_SUCCESS : PASS_ON;
	return PASS_ON;
}

struct callback {
	pmix_info_cbfunc_t function;
	void *data;
};

static void *call_back(void *arg)
{
	struct callback callback = *(struct callback *)arg;

	free(arg);
	callback.function(PMIX_SUCCESS, NULL, 0, callback.data, NULL, NULL);
	return NULL;
}

/* Calls back on another thread, as libpmix does, since the caller may hold a lock that it needs. */
static pmix_status_t callback_soon(pmix_info_cbfunc_t function, void *data)
{
	struct callback *callback = malloc(sizeof *callback);
	pthread_t thread;

	if (callback)
		*callback = (struct callback){function, data};
	if (callback && pthread_create(&thread, NULL, call_back, callback) == 0) {
		pthread_detach(thread);
		return PMIX_SUCCESS;
	}
	free(callback);
	return PMIX_OPERATION_SUCCEEDED;
}

/* libpmix's blocking call uses the non-blocking one, and so re-enters this library. */
static _Thread_local bool passing_on __attribute__((tls_model("initial-exec")));

EXPORT pmix_status_t PMIx_Process_monitor(const pmix_info_t *monitor, pmix_status_t error,
					  const pmix_info_t directives[], size_t ndirs,
					  pmix_info_t **results, size_t *nresults)
{
	pmix_status_t status = serve(monitor, directives, ndirs);
	__typeof__(PMIx_Process_monitor) *real;

	if (status != PASS_ON) {
		if (results)
			*results = NULL;
		if (nresults)
			*nresults = 0;
		return status;
	}
	if (!(real = REAL(PMIx_Process_monitor)))
		return PMIX_ERR_INIT;
	passing_on = true;
	status = real(monitor, error, directives, ndirs, results, nresults);
	passing_on = false;
	return status;
}

EXPORT pmix_status_t PMIx_Process_monitor_nb(const pmix_info_t *monitor, pmix_status_t error,
					     const pmix_info_t directives[], size_t ndirs,
					     pmix_info_cbfunc_t cbfunc, void *cbdata)
{
	pmix_status_t status = passing_on ? PASS_ON : serve(monitor, directives, ndirs);
	__typeof__(PMIx_Process_monitor_nb) *real;

	if (status == PASS_ON) {
		real = REAL(PMIx_Process_monitor_nb);
		return real ? real(monitor, error, directives, ndirs, cbfunc, cbdata)
			    : PMIX_ERR_INIT;
	}
	/* As in libpmix, a beat has no callback. */
	if (status != PMIX_SUCCESS || !cbfunc || has_key(monitor, PMIX_SEND_HEARTBEAT))
		return status;
	return callback_soon(cbfunc, cbdata);
}

void PMIx_Heartbeat(void)
{
	static const pmix_info_t send = {.key = PMIX_SEND_HEARTBEAT, .value.type = PMIX_POINTER};

	if (beat() == PASS_ON)
		PMIx_Process_monitor_nb(&send, PMIX_SUCCESS, NULL, 0, NULL, NULL);
}

/* The last PMIx_Finalize stops the monitors, so that the exit does not count as a death. */
EXPORT pmix_status_t PMIx_Finalize(const pmix_info_t info[], size_t ninfo)
{
	__typeof__(PMIx_Finalize) *real = REAL(PMIx_Finalize);
	pmix_status_t status;

	monitors_hold_events(true);
	status = real ? real(info, ninfo) : PMIX_ERR_INIT;
	if (!is_initialized())
		monitors_cancel(NULL);
	monitors_hold_events(false);
	return status;
}
