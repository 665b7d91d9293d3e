/*
 * Starts a finding about a part: its code's usual severity and action, the part's names and serial
 * number, and the devices and jobs that it affects. The judge's thread.
 */
#ifndef RIPSTOP_INVENTORY_SUBJECTS_H
#define RIPSTOP_INVENTORY_SUBJECTS_H

#include "inventory/inventory.h"

struct finding finding_about_port(struct evaluation *evaluation, const struct code *code,
				  const struct judged_port *judged);
/* The same for a port as a member of `group`, which may be NULL or not the port's own. */
struct finding port_finding(struct evaluation *evaluation, const struct spec_group *group,
			    const struct judged_port *judged, const struct code *code);
/* Its subject is the device's first port. */
struct finding finding_about_device(struct evaluation *evaluation, const struct code *code,
				    const struct device *device);
struct finding finding_about_function(struct evaluation *evaluation, const struct code *code,
				      const struct pci_function *function);
/* For a part that may be gone. It then uses what was last known at that address. */
struct finding finding_about_address(struct evaluation *evaluation, const struct code *code,
				     const char *address);

/* Fills in what was last known of a port that is gone. `port` may be UNKNOWN. */
void finding_recall(struct evaluation *evaluation, struct finding *finding, const char *name,
		    int port);
/* Adds the device, its jobs and its GPUs to what the finding affects. */
void finding_add_device(struct evaluation *evaluation, struct finding *finding,
			const struct device *device);
/* The same for every judged port and GPU at or behind `top`. */
void finding_add_behind(struct evaluation *evaluation, struct finding *finding,
			const struct pci_function *top);
/* Calls words_add for each word of `more`. */
void finding_add_words(char *words, size_t size, const char *more);

#endif
