/*
 * Takes a few members from a large JSON object. Most of an agent's answer is counters, and building
 * a tree of them would cost more than the request. Any thread.
 */
#ifndef RIPSTOP_FLEET_SKIM_H
#define RIPSTOP_FLEET_SKIM_H

#include "base/json.h"

/*
 * Returns an object with those of `members` that the text has. Other members are skipped, and only
 * their nesting is checked. A NUL must follow the text.
 */
json_t *skim_object(const char *text, size_t len, const char *const *members, struct error *err);

#endif
