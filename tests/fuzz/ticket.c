/* Whatever an agent, a journal or a capture holds, the ticket's text has no control character. */
#include <stdlib.h>

#include "ticket/faults.h"
#include "ticket/members.h"
#include "ticket/saved.h"
#include "ticket/ticket.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void write_ticket(const struct ticket_request *request)
{
	struct buf text = {0};
	struct error err;
	json_t *ticket = ticket_create(request, &err);

	ticket_text(&text, ticket);
	for (size_t i = 0; i < text.len; i++)
		if ((unsigned char)text.data[i] < ' ' && text.data[i] != '\n')
			abort();
	buf_free(&text);
	json_decref(ticket);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	json_t *input = json_parse((const char *)data, size, NULL), *event;
	struct ticket_request request = {
		.history = json_object_get(input, "history"),
		.now = json_object_get(input, "now"),
		.journal_starts = json_get_time(input, "starts", 0),
	};
	struct judgement judgement = {0};
	struct faults faults = {0};

	faults_add_outages(&faults, json_object_get(request.history, "outages"),
			   request.journal_starts);
	FOR_EACH_ITEM (json_object_get(input, "events"), event)
		faults_add_event(&faults, event);
	faults_finish(&faults, json_object_get(input, "findings"));
	request.faults = faults.list;
	write_ticket(&request);
	request.subject = json_get_text(input, "subject");
	write_ticket(&request);
	saved_findings_replay(input, &judgement, NULL);

	judgement_free(&judgement);
	faults_free(&faults);
	json_decref(input);
	return 0;
}
