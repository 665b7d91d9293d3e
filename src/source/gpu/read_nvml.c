/* What NVML's return codes and field values mean. */
#include "source/gpu/read_nvml.h"

#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "reader/values.h"

struct nvml_error_text nvml_error_text(int code)
{
	static const struct {
		int code;
		const char *text;
	} meanings[] = {
		{NVML_ERROR_NO_PERMISSION, "Insufficient Permissions"},
		{NVML_ERROR_DRIVER_NOT_LOADED, "Driver Not Loaded"},
		{NVML_ERROR_TIMEOUT, "Timeout"},
		{NVML_ERROR_FUNCTION_NOT_FOUND, "Function Not Found"},
		{NVML_ERROR_CORRUPTED_INFOROM, "Corrupted infoROM"},
		{NVML_ERROR_GPU_IS_LOST, "GPU is lost"},
		{NVML_ERROR_RESET_REQUIRED, "GPU requires reset"},
		{NVML_ERROR_OPERATING_SYSTEM, "GPU access blocked by the operating system"},
		{NVML_ERROR_LIB_RM_VERSION_MISMATCH, "Driver/library version mismatch"},
		{NVML_ERROR_UNKNOWN, "Unknown Error"},
	};
	struct nvml_error_text result;

	TEXT_FORMAT(result.text, "NVML error %d", code);
	for (size_t i = 0; i < COUNT(meanings); i++)
		if (meanings[i].code == code)
			TEXT_FORMAT(result.text, "%s (NVML error %d)", meanings[i].text, code);
	return result;
}

void nvml_copy_text(char text[GPU_TEXT_SIZE], const char raw[GPU_TEXT_SIZE])
{
	size_t length = strnlen(raw, GPU_TEXT_SIZE);

	if (length == GPU_TEXT_SIZE || !value_text(raw, length, text, GPU_TEXT_SIZE))
		text[0] = '\0';
}

int query_status(const struct query *query, const char *call, int code)
{
	struct gpu *gpu = query->gpu;

	switch (code) {
	case NVML_SUCCESS:
		return 0;
	case NVML_ERROR_NOT_SUPPORTED:
	case NVML_ERROR_FUNCTION_NOT_FOUND:
	case NVML_ERROR_INVALID_ARGUMENT: /* a field or a sensor that this driver does not know */
	case NVML_ERROR_ARGUMENT_VERSION_MISMATCH:
	case NVML_ERROR_VGPU_ECC_NOT_SUPPORTED:
	case NVML_ERROR_DEPRECATED:
		return UNSUPPORTED;
	/* A healthy GPU gives these: to a user, under MIG, or before its first sample. */
	case NVML_ERROR_NO_PERMISSION:
	case NVML_ERROR_NOT_FOUND:
	case NVML_ERROR_IN_USE:
	case NVML_ERROR_NO_DATA:
	case NVML_ERROR_NOT_READY:
		return UNKNOWN;
	default:
		break;
	}
	if (!gpu->error[0] || (code == NVML_ERROR_GPU_IS_LOST && gpu->state != GPU_LOST))
		TEXT_FORMAT(gpu->error, "%s failed: %s", call, nvml_error_text(code).text);
	if (code == NVML_ERROR_GPU_IS_LOST)
		gpu->state = GPU_LOST;
	gpu->reset_required |= code == NVML_ERROR_RESET_REQUIRED;
	return UNKNOWN;
}

/* All ones is what a read from a dead device gives. */
int64_t query_value(int status, unsigned long long value)
{
	if (status < 0)
		return status;
	return value > GPU_MAX_COUNT || value == UINT32_MAX ? UNKNOWN : (int64_t)value;
}

/* NVML packs a mantissa into bits 8 to 11, and a negative power of ten into bits 0 to 7. */
static int64_t error_rate(const struct nvml_field *field)
{
	unsigned packed = field->value.unsigned_int;
	double rate = packed >> 8;

	if (field->type == NVML_VALUE_TYPE_DOUBLE)
		rate = field->value.real;
	else if (packed > 0xfff)
		return UNKNOWN;
	else
		for (unsigned exponent = packed & 0xff; exponent; exponent--)
			rate /= 10;
	return rate >= 0 && rate <= 1 ? (int64_t)(rate * 1e18 + 0.25) : UNKNOWN;
}

/* A negative number becomes a huge one, and so unknown. */
static int64_t field_value(const struct nvml_field *field)
{
	if (field->id == NVML_FI_DEV_NVLINK_COUNT_EFFECTIVE_BER)
		return error_rate(field);
	switch (field->type) {
	case NVML_VALUE_TYPE_UNSIGNED_SHORT:
		return field->value.unsigned_short;
	case NVML_VALUE_TYPE_SIGNED_INT:
		return query_value(0, (unsigned long long)field->value.signed_int);
	case NVML_VALUE_TYPE_UNSIGNED_INT:
		return query_value(0, field->value.unsigned_int);
	case NVML_VALUE_TYPE_UNSIGNED_LONG:
	case NVML_VALUE_TYPE_UNSIGNED_LONG_LONG:
	case NVML_VALUE_TYPE_SIGNED_LONG_LONG:
		return query_value(0, field->value.wide);
	case NVML_VALUE_TYPE_DOUBLE:
		return field->value.real >= 0 && field->value.real <= (double)GPU_MAX_COUNT
			       ? (int64_t)field->value.real
			       : UNKNOWN;
	default:
		return UNKNOWN;
	}
}

/* The call succeeds although fields fail. One that the library leaves untouched is unknown. */
void query_fields(const struct query *query, struct nvml_field *fields, int64_t *const *values,
		  size_t count)
{
	int status;

	for (size_t i = 0; i < count; i++)
		fields[i].type = -1;
	status = count ? QUERY(query, nvmlDeviceGetFieldValues, (int)count, fields) : 0;
	for (size_t i = 0; i < count; i++) {
		int own =
			status ? status
			       : query_status(query, "nvmlDeviceGetFieldValues", fields[i].result);

		*values[i] = own ? own : fields[i].type < 0 ? UNKNOWN : field_value(&fields[i]);
	}
}
