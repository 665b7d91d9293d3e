/*
 * How bad a finding about a part may be. That depends on the part's group, on the group's spares,
 * and on what lies behind the part. The judge's thread.
 */
#ifndef RIPSTOP_INVENTORY_SEVERITY_H
#define RIPSTOP_INVENTORY_SEVERITY_H

#include "inventory/inventory.h"

/* For a port of that group, which may be NULL. */
enum severity group_max_severity(const struct spec_group *group);
enum severity gpu_max_severity(const struct evaluation *evaluation);
/* For a finding of that severity. A critical one uses up a spare, if the group has one. */
enum severity port_max_severity(struct evaluation *evaluation, struct judged_port *judged,
				enum severity severity);

/* Raises the finding within port_max_severity. */
void evaluation_raise_on(struct evaluation *evaluation, const struct finding *finding,
			 struct judged_port *judged);
/* Calls evaluation_unreadable for a value that `group` asks of the port. */
void port_unreadable(struct evaluation *evaluation, const struct spec_group *group,
		     const struct judged_port *judged, const char *value);
/* Raises a finding that says a device is dead. It is critical unless the card's groups say less. */
void raise_dead_device(struct evaluation *evaluation, struct finding *finding);
/*
 * Raises a `pcie_errors`, with a severity limited by the ports and GPUs at or behind its subject.
 */
void raise_pcie_errors(struct evaluation *evaluation, struct finding *finding);

#endif
