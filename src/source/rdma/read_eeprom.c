/* The offsets are those of ethtool's qsfp.h and cmis.h, and of Linux's include/linux/sfp.h. */
#include "source/rdma/read_eeprom.h"

#include <string.h>

#include "reader/values.h"

#define CELSIUS (1.0 / 256)
#define MILLIWATTS 0.0001
/* The standards number an upper page's bytes from 128. */
#define AT(page, byte) (image + EEPROM_OFFSET(page) + (byte)-EEPROM_PAGE)

enum standard { UNSUPPORTED, SFF_8472, SFF_8636, CMIS };

static enum standard standard_of(uint8_t identifier)
{
	if (identifier == 0x03)
		return SFF_8472;
	if (identifier == 0x0c || identifier == 0x0d || identifier == 0x11)
		return SFF_8636;
	if (identifier == 0x18 || identifier == 0x19 || identifier == 0x1b ||
	    (identifier >= 0x1e && identifier <= 0x21))
		return CMIS;
	return UNSUPPORTED;
}

/* A passive cable has no pages but the first, and nothing to measure. */
static bool is_flat(const uint8_t *lower)
{
	return lower[2] & (standard_of(lower[0]) == CMIS ? 0x80 : 0x04);
}

/* Diagnostics that the host would have to calibrate, or to switch the bus for, are left out. */
static bool has_sfp_diagnostics(const uint8_t *lower)
{
	enum { PRESENT = 0x40, CALIBRATED = 0x20, NEEDS_ADDRESS_CHANGE = 0x04 };

	return (lower[92] & (PRESENT | CALIBRATED | NEEDS_ADDRESS_CHANGE)) ==
	       (PRESENT | CALIBRATED);
}

const int *eeprom_pages(const uint8_t *lower)
{
	static const int flat[] = {0, EEPROM_LOWER}, sff[] = {0, 3, EEPROM_LOWER},
			 cmis[] = {0, 1, 2, EEPROM_LAST_PAGE, EEPROM_LOWER};

	if (standard_of(lower[0]) == UNSUPPORTED)
		return flat + 1;
	if (standard_of(lower[0]) == SFF_8472)
		return has_sfp_diagnostics(lower) ? flat : flat + 1;
	return is_flat(lower) ? flat : standard_of(lower[0]) == CMIS ? cmis : sff;
}

struct eeprom_place eeprom_place(const uint8_t *lower, int page)
{
	if (page == EEPROM_LOWER)
		return (struct eeprom_place){0x50};
	if (standard_of(lower[0]) == SFF_8472)
		return (struct eeprom_place){0x51};
	return (struct eeprom_place){0x50, (uint8_t)page, EEPROM_PAGE};
}

static bool sums_to(const uint8_t *first, const uint8_t *checksum)
{
	unsigned sum = 0;

	while (first < checksum)
		sum += *first++;
	return sum && (sum & 0xff) == *checksum;
}

static void read_name(const uint8_t *field, char name[static 17])
{
	value_text((const char *)field, 16, name, 17);
}

static double word(const uint8_t *at, double unit)
{
	int raw = at[0] << 8 | at[1];

	return (unit == CELSIUS && raw >= 0x8000 ? raw - 0x10000 : raw) * unit;
}

/* Thresholds come as high alarm, low alarm, high warning and low warning. They may be NULL. */
static struct cable_reading reading(const uint8_t *value, const uint8_t *thresholds, double unit)
{
	struct cable_reading read = {.known = true, .value = word(value, unit)};

	if (thresholds) {
		read.high = word(thresholds + 4, unit);
		read.low = word(thresholds + 6, unit);
		read.has_limits = read.low < read.high;
	}
	return read;
}

static void parse_sff_8472(const uint8_t *image, struct cable *cable)
{
	const uint8_t *diagnostics = image + EEPROM_OFFSET(0);

	if (!sums_to(image, image + 63))
		return;
	cable->present = true;
	read_name(image + 20, cable->vendor);
	read_name(image + 40, cable->part);
	if (!sums_to(image + 64, image + 95))
		return;
	read_name(image + 68, cable->serial);
	if (!has_sfp_diagnostics(image) || !sums_to(diagnostics, diagnostics + 95))
		return;
	cable->celsius = reading(diagnostics + 96, diagnostics, CELSIUS);
	cable->tx_milliwatts[0] = reading(diagnostics + 102, diagnostics + 24, MILLIWATTS);
	cable->rx_milliwatts[0] = reading(diagnostics + 104, diagnostics + 32, MILLIWATTS);
}

/* SFF-8636 has no flag for most monitors. As ethtool does, take all zeros or all ones for none. */
static bool is_measured(const uint8_t *at, size_t words)
{
	for (; words--; at += 2)
		if (at[0] != at[1] || (at[0] != 0 && at[0] != 0xff))
			return true;
	return false;
}

static void parse_sff_8636(const uint8_t *image, struct cable *cable)
{
	bool extended = sums_to(AT(0, 192), AT(0, 223)), optical = *AT(0, 147) >> 4 < 0xa;
	bool paged = !is_flat(image), ready = !(image[2] & 0x01);

	if (!sums_to(AT(0, 128), AT(0, 191)))
		return;
	cable->present = true;
	read_name(AT(0, 148), cable->vendor);
	read_name(AT(0, 168), cable->part);
	if (extended)
		read_name(AT(0, 196), cable->serial);
	if (!ready || !optical)
		return;
	if (is_measured(image + 22, 1))
		cable->celsius = reading(image + 22, paged ? AT(3, 128) : NULL, CELSIUS);
	else if (!is_measured(image + 34, 4))
		return;
	for (int lane = 0; lane < 4; lane++) {
		cable->rx_milliwatts[lane] =
			reading(image + 34 + 2 * lane, paged ? AT(3, 176) : NULL, MILLIWATTS);
		if (extended && *AT(0, 220) & 0x04)
			cable->tx_milliwatts[lane] = reading(image + 50 + 2 * lane,
							     paged ? AT(3, 192) : NULL, MILLIWATTS);
	}
}

static void parse_cmis(const uint8_t *image, size_t len, struct cable *cable)
{
	bool limits = sums_to(AT(2, 128), AT(2, 255));
	int lanes = len < EEPROM_SIZE ? 0 : image[88] & 0x0f; /* of its first application */

	if (!sums_to(AT(0, 128), AT(0, 222)))
		return;
	cable->present = true;
	read_name(AT(0, 129), cable->vendor);
	read_name(AT(0, 148), cable->part);
	read_name(AT(0, 166), cable->serial);
	if (is_flat(image) || !sums_to(AT(1, 130), AT(1, 255)))
		return;
	if (*AT(1, 159) & 0x01)
		cable->celsius = reading(image + 14, limits ? AT(2, 128) : NULL, CELSIUS);
	for (int lane = 0; lane < lanes && lane < CABLE_MAX_LANES; lane++) {
		if (*AT(1, 160) & 0x02)
			cable->tx_milliwatts[lane] = reading(
				AT(0x11, 154 + 2 * lane), limits ? AT(2, 176) : NULL, MILLIWATTS);
		if (*AT(1, 160) & 0x04)
			cable->rx_milliwatts[lane] = reading(
				AT(0x11, 186 + 2 * lane), limits ? AT(2, 192) : NULL, MILLIWATTS);
	}
}

void eeprom_parse(const uint8_t *image, size_t len, struct cable *cable)
{
	uint8_t whole[EEPROM_SIZE] = {0};

	*cable = (struct cable){0};
	memcpy(whole, image, len < sizeof whole ? len : sizeof whole);
	if (standard_of(whole[0]) == SFF_8472)
		parse_sff_8472(whole, cable);
	else if (standard_of(whole[0]) == SFF_8636)
		parse_sff_8636(whole, cable);
	else if (standard_of(whole[0]) == CMIS)
		parse_cmis(whole, len, cable);
}
