/*
 * An agent of the first release keeps no record of outages. So its events are read, and folded by
 * the code with which a newer agent keeps that record.
 */
#include "fleet/offenders.h"

#include <stdlib.h>
#include <sys/param.h>

#include "fleet/journals.h"
#include "fleet/ranking.h"
#include "journal/outages.h"

struct gathering {
	const struct targets *targets;
	struct coverage *coverage;
	json_t **records; /* for each node; only those of the first release have one */
	struct ranking ranking;
};

static int add_outages(struct gathering *gathering, size_t node, const json_t *history)
{
	return ranking_add(&gathering->ranking, gathering->targets->items[node].name,
			   json_object_get(history, "outages"), gathering->coverage[node].offset);
}

static int on_history(void *arg, const struct answer *answer)
{
	struct gathering *gathering = arg;
	struct coverage *coverage = &gathering->coverage[answer->node];
	struct error why;
	json_t *page;
	int rc;

	if (answer->response && answer->response->status == 404) {
		coverage->first_release = true;
		return 0;
	}
	if (!(page = coverage_parse(answer, "outages", &why)))
		return coverage_fail(coverage, why.text);
	if (json_array_size(json_object_get(page, "outages")) > (size_t)MAX_OUTAGES * 2)
		rc = coverage_fail(coverage, "it gives more outages than an agent keeps");
	else if ((rc = coverage_read(coverage, page, answer->response)) == 0)
		rc = add_outages(gathering, answer->node, page);
	json_decref(page);
	return rc;
}

static int take_event(void *arg, size_t node, json_t *event, struct error *err)
{
	json_t **record = &((struct gathering *)arg)->records[node];

	if (!(*record = outages_adopt(*record)) || outages_apply(*record, event) < 0)
		return error_no_memory(err);
	return 0;
}

static int gather(const struct fleet *fleet, struct gathering *gathering, struct error *err)
{
	/* It has no `since`, as the node's clock is not known yet and a record is small. */
	const struct question question = {
		.doing = "asking",
		.path = "/v1/history?brief=1",
		.answered = on_history,
		.arg = gathering,
	};
	const struct journal_reading reading = {
		.coverage = gathering->coverage,
		.only_first_release = true,
		.take = take_event,
		.arg = gathering,
	};

	if (!gathering->coverage || !gathering->records)
		return error_no_memory(err);
	if (fleet_ask(fleet, &question, err) < 0 || journals_read(fleet, &reading, err) < 0)
		return -1;
	for (size_t node = 0; node < fleet->targets.count; node++) {
		const json_t *record = gathering->records[node];

		/* In half a journal, an outage that ended would seem to be still open. */
		if (!record || gathering->coverage[node].failure)
			continue;
		gathering->coverage[node].dropped = json_get_int(record, "dropped", 0);
		if (add_outages(gathering, node, record) < 0)
			return error_no_memory(err);
	}
	return 0;
}

static json_t *conclude(struct gathering *gathering, int64_t since, int64_t until, json_t *listed)
{
	json_t *result = ranking_finish(&gathering->ranking, since, until, listed);

	result = json_with(result, "version", json_integer(1));
	result = json_with(result, "since", json_time(since));
	result = json_with(result, "until", json_time(until));
	return json_with(result, "nodes",
			 coverage_to_json(gathering->coverage, gathering->targets, since));
}

json_t *offenders_run(const struct fleet *fleet, int64_t since, int64_t until, json_t *listed,
		      struct error *err)
{
	size_t count = fleet->targets.count;
	struct gathering gathering = {&fleet->targets, calloc(count, sizeof(struct coverage)),
				      (json_t **)calloc(count, sizeof(json_t *))};
	json_t *result = NULL;

	if (gather(fleet, &gathering, err) == 0) {
		int64_t now = clock_wall();

		if (!(result = conclude(&gathering, since, until ? MIN(until, now) : now, listed)))
			error_no_memory(err);
	}
	for (size_t i = 0; gathering.records && i < count; i++)
		json_decref(gathering.records[i]);
	free((void *)gathering.records);
	ranking_free(&gathering.ranking);
	coverage_free_all(gathering.coverage, count);
	return result;
}
