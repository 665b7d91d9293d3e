/*
 * A cable module's memory, by SFF-8472 (SFP), SFF-8636 (QSFP) or CMIS (QSFP-DD, OSFP, QSFP112). An
 * image holds the lower page and then each upper page in its place; one that was not read is zeros.
 * An SFP has its diagnostics at a second I2C address, and they take the place of page 0. Any
 * thread.
 */
#ifndef RIPSTOP_SOURCE_RDMA_READ_EEPROM_H
#define RIPSTOP_SOURCE_RDMA_READ_EEPROM_H

#include "model/snapshot.h"

enum { EEPROM_PAGE = 128, EEPROM_LOWER = -1, EEPROM_LAST_PAGE = 0x11 };
#define EEPROM_OFFSET(page) ((size_t)((page) + 1) * EEPROM_PAGE)
#define EEPROM_SIZE EEPROM_OFFSET(EEPROM_LAST_PAGE + 1)

/* The upper pages worth reading, in order and ended by EEPROM_LOWER, given the lower one. */
const int *eeprom_pages(const uint8_t *lower);
struct eeprom_place {
	uint8_t i2c_address, page, offset;
};

/* Where the module has a page of the image. `lower` is not used for EEPROM_LOWER itself. */
struct eeprom_place eeprom_place(const uint8_t *lower, int page);
/* Whatever a wrong checksum covers stays unknown. */
void eeprom_parse(const uint8_t *image, size_t len, struct cable *cable);

#endif
