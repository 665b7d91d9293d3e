#include "source/traits.h"

#include <sys/param.h>

#include "base/text.h"

size_t traits_limit(const json_t *list)
{
	return MIN(json_array_size(list), TRAITS_MOST_PARTS);
}

bool traits_is_physical(const json_t *port)
{
	return json_get_text(port, "device")[0] &&
	       !text_equal(json_get_text(port, "role"), "virtual");
}

int traits_put_value(const struct traits_sink *sink, const char *what, const char *subject,
		     const json_t *value)
{
	char text[128] = "";

	if (json_is_string(value))
		TEXT_SET(text, json_string_value(value));
	else if (json_is_number(value))
		TEXT_FORMAT(text, "%g", json_number_value(value));
	else if (json_is_boolean(value))
		TEXT_SET(text, json_is_true(value) ? "on" : "off");
	else if (json_is_array(value) && !json_array_size(value))
		TEXT_SET(text, "off");
	for (size_t i = 0; i < traits_limit(value); i++)
		TEXT_APPEND(text, "%s%g", i ? "," : "",
			    json_number_value(json_array_get(value, i)));
	return text[0] ? sink->setting(sink->arg, what, subject, text) : 0;
}

int traits_put_members(const struct traits_sink *sink, const struct trait *traits,
		       const char *subject, const json_t *part)
{
	int rc = 0;

	for (; traits->key; traits++)
		rc |= traits_put_value(sink, traits->what, subject,
				       json_object_get(part, traits->key));
	return rc;
}

int traits_put_count(const struct traits_sink *sink, const char *what, size_t count)
{
	char text[24];

	TEXT_FORMAT(text, "%zu", count);
	return sink->setting(sink->arg, what, "", text);
}

int traits_put_errors(const struct traits_sink *sink, const char *counter, const char *subject,
		      double total, double rate)
{
	return total < 0 ? 0 : sink->errors(sink->arg, counter, subject, total, rate);
}
