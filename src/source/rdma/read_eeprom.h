/*
 * A cable module's memory, by SFF-8636 (QSFP) or CMIS (QSFP-DD, OSFP, QSFP112). An image holds the
 * lower page and then each upper page in its place; one that was not read is zeros. Any thread.
 */
#ifndef RIPSTOP_SOURCE_RDMA_READ_EEPROM_H
#define RIPSTOP_SOURCE_RDMA_READ_EEPROM_H

#include "model/snapshot.h"

enum { EEPROM_PAGE = 128, EEPROM_LOWER = -1, EEPROM_LAST_PAGE = 0x11 };
#define EEPROM_OFFSET(page) ((size_t)((page) + 1) * EEPROM_PAGE)
#define EEPROM_SIZE EEPROM_OFFSET(EEPROM_LAST_PAGE + 1)

/* The upper pages worth reading, in order and ended by EEPROM_LOWER, given the lower one. */
const int *eeprom_pages(const uint8_t *lower);
/* Whatever a wrong checksum covers stays unknown. */
void eeprom_parse(const uint8_t *image, size_t len, struct cable *cable);

#endif
