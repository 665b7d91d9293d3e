/* The lines of NVIDIA's drivers for GPUs and NVSwitches. */
#include <string.h>

#include "source/kmsg/codes.h"
#include "source/kmsg/line_parse.h"

enum {
	XID_CLEANUP = 45,
	XID_OFF_THE_BUS = 79,
	XID_FIRST_NVLINK = 144,
	XID_LAST_NVLINK = 150,
	XID_RECOVERY_ACTION = 154,
};

struct error_number {
	int number;
	enum line_kind kind;
	enum severity severity;
	enum repair repair;
	const char *meaning;
	int flags;
};

/*
 * The numbers are from nverror.h of NVIDIA's open-gpu-kernel-modules 595.45.04, and the repairs
 * from NVIDIA's Xid catalogue (docs.nvidia.com/deploy/xid-errors) of October 2025. The catalogue
 * gives no action above 161, so those rows are based on the driver's name for the Xid. Xid 109 is
 * only a warning, since a job that hangs can cause it. An Xid that is not listed has the severity
 * info.
 */
static const struct error_number xids[] = {
	{13, LINE_APPLICATION, .meaning = "graphics engine exception"},
	{31, LINE_APPLICATION, .meaning = "memory page fault"},
	{43, LINE_APPLICATION, .meaning = "a channel was reset"},
	{45, LINE_APPLICATION, .meaning = "a channel was cleaned up"},
	{46, CRITICAL(RESET), "the GPU stopped processing"},
	{48, CRITICAL(RESET), "double-bit ECC error", LINE_BROKEN},
	{54, CRITICAL(RESEAT), "auxiliary power is not connected"},
	{62, CRITICAL(RESET), "internal micro-controller halt"},
	{63, WARNING(RESET), "a memory row was marked for remapping"},
	{64, CRITICAL(REPLACE), "a memory row could not be remapped", LINE_BROKEN},
	{68, WARNING(RESET), "video decoder exception"},
	{74, CRITICAL(RESET), "NVLink error"},
	{79, CRITICAL(REBOOT), "the GPU has fallen off the bus", LINE_BROKEN},
	{92, WARNING(RESET), "high rate of single-bit ECC errors"},
	{94, WARNING(RESET), "contained memory error"},
	{95, CRITICAL(RESET), "uncontained memory error", LINE_BROKEN},
	{109, WARNING(RESET), "context switch timeout"},
	{110, CRITICAL(RESET), "security fault"},
	{119, CRITICAL(RESET), "GSP timeout"},
	{120, CRITICAL(RESET), "GSP error"},
	{136, CRITICAL(RESET), "NVLink training failed"},
	{140, CRITICAL(RESET), "unrecovered ECC error"},
	{143, CRITICAL(RESET), "the GPU failed to initialise"},
	{144, WARNING(RESET), "NVLink SAW error"},
	{145, WARNING(RESET), "NVLink RLW error"},
	{146, WARNING(RESET), "NVLink TLW error"},
	{147, WARNING(RESET), "NVLink TREX error"},
	{148, WARNING(RESET), "NVLink NVLPW_CTRL error"},
	{149, WARNING(RESET), "NVLink NETIR error"},
	{150, WARNING(RESET), "NVLink MSE error"},
	{151, WARNING(REBOOT), "key rotation error"},
	{154, WARNING(RESET), "the GPU needs a recovery", LINE_SECONDARY},
	{155, CRITICAL(RESET), "NVLink error that software found"},
	{156, CRITICAL(RESET), "a part of the GPU was retired"},
	{157, WARNING(REPLACE), "a part of the GPU could not be retired"},
	{158, CRITICAL(RESET), "fatal timeout"},
	{159, WARNING(RESET), "error on the link to the CPU"},
	{160, WARNING(RESET), "a memory channel was retired"},
	{161, WARNING(REPLACE), "a memory channel could not be retired"},
	{167, CRITICAL(RESET), "fatal PCIe timeout"},
	{168, WARNING(RESET), "the memory's capacity is reduced"},
	{169, CRITICAL(RESET), "security micro-controller halt"},
	{171, CRITICAL(RESET), "uncorrectable DRAM error", LINE_SECONDARY},
	{172, CRITICAL(RESET), "uncorrectable SRAM error", LINE_SECONDARY},
	{173, CRITICAL(REBOOT), "the link to the CPU failed"},
	{174, LINE_APPLICATION, .meaning = "a channel was reset"},
	{175, WARNING(RESET), "memory subsystem error"},
	{0},
};

/* The recovery actions that Xid 154 announces, from _gpuRecoveryActionName in gpu.c. */
static const struct message_rule recovery_actions[] = {
	{"* to 0x0 (*)", LINE_GPU_WAS_RESET},
	{"* to 0x1 (*)", CRITICAL(RESET), "Xid 154: the GPU needs a reset", LINE_SECONDARY},
	{"* to 0x2 (*)", CRITICAL(REBOOT), "Xid 154: the node needs a reboot", LINE_SECONDARY},
	{"* to 0x3 (*)", WARNING(RESET), "Xid 154: traffic between GPUs must end",
	 LINE_SECONDARY | LINE_OF_RESET},
	{"* to 0x4 (*)", CRITICAL(RESET), "Xid 154: the GPU needs a drain and a reset",
	 LINE_SECONDARY},
	{"* to 0x5 (*)", WARNING(FABRIC), "Xid 154: the IMEX domain needs a recovery",
	 LINE_SECONDARY | LINE_OF_RESET},
	{0},
};

/* What follows "GPU ADDRESS: ", from osinit.c. Status 0x64 means that the caller got a signal. */
static const struct message_rule gpu_messages[] = {
	{"RmInitAdapter failed! (*:0x64:*", LINE_HARMLESS},
	{"RmInitAdapter failed!*", WARNING(REBOOT), "could not be started by its driver",
	 LINE_IF_REPEATED},
	{"GPU does not have the necessary power cables*", CRITICAL(RESEAT), "lacks a power cable"},
	{0},
};

/*
 * From kernel_nvlink.c, kernel_nvlink_gh100.c and nvassert.c. These lines name no GPU, so we cannot
 * tell when a reset has fixed the fault. They are therefore only warnings.
 */
static const struct message_rule unaddressed_messages[] = {
	{"nv*OkFailedNoLog: * failed: Reset required \\[NV_ERR_RESET_REQUIRED]*", WARNING(RESET),
	 "include one that refuses work until it is reset", LINE_OF_RESET},
	{"knvlinkUpdatePostRxDetectLinkMask_IMPL: Failed to update Rx Detect Link mask*",
	 WARNING(REBOOT), "include one that could not detect its NVLinks", LINE_OF_RESET},
	{"knvlinkDiscoverPostRxDetLinks_GH100: Getting peer[01]'s postRxDetLinkMask failed*",
	 WARNING(REBOOT), "include one that could not detect its NVLinks", LINE_OF_RESET},
	{0},
};

/*
 * Most SXid lines state their own severity, as in intr_nvswitch.h. The "Severity" and "Data" lines
 * that follow repeat the number, and are ignored.
 */
static const struct message_rule sxid_messages[] = {
	{"Fatal*", CRITICAL(RESET), "fatal NVSwitch error"},
	{"Non-fatal*", WARNING(RESET), "non-fatal NVSwitch error", LINE_OF_RESET},
	{"Correctable*", INFO(RESET), "corrected NVSwitch error", LINE_OF_RESET},
	{"Severity *", LINE_HARMLESS},
	{"Data {*", LINE_HARMLESS},
	{0},
};

/* SXids that state no severity, from ctrl_dev_nvswitch.h and the callers of NVSWITCH_PRINT_SXID. */
static const struct error_number sxids[] = {
	{10004, WARNING(RESEAT), "the NVSwitch is too hot"},
	{10006, CRITICAL(REBOOT), "the NVSwitch shut down for heat"},
	{10007, CRITICAL(REBOOT), "the NVSwitch cannot be reached"},
	{25010, CRITICAL(RESET), "NVLink training failed"},
	{26001, CRITICAL(REBOOT), "the NVSwitch's firmware could not be reset"},
	{26002, CRITICAL(REBOOT), "the NVSwitch's firmware did not start"},
	{26003, WARNING(RESET), "the NVSwitch's firmware took no command"},
	{26004, WARNING(RESET), "the NVSwitch's firmware did not answer"},
	{26006, CRITICAL(RESET), "the NVSwitch's firmware halted"},
	{26007, WARNING(RESET), "the NVSwitch's firmware had a bus error"},
	{26008, WARNING(RESET), "the NVSwitch's firmware missed its watchdog"},
	{0},
};

static void look_up(const struct error_number *table, const char *name, int number,
		    struct kernel_line *line)
{
	while (table->number && table->number != number)
		table++;
	line->number = number;
	line->kind = table->kind;
	line->severity = table->severity;
	line->repair = table->repair == REPAIR_CONFIGURE ? REPAIR_RESET : table->repair;
	line->flags = table->flags;
	TEXT_FORMAT(line->meaning, "%s %d", name, number);
	if (table->meaning)
		TEXT_APPEND(line->meaning, ": %s", table->meaning);
}

static bool classify_xid(int number, struct kernel_line *line)
{
	line->code = &code_gpu_xid;
	look_up(xids, "Xid", number, line);
	return true;
}

/*
 * Returns the message in ", pid=N, name=NAME, message". Older drivers omit the name, and any driver
 * may omit both. A name can contain commas, so the longest possible name is assumed.
 */
static const char *skip_process(const char *text)
{
	enum { LONGEST_NAME = 15 };
	const char *name, *message = NULL;

	text = skip_optional(text, ", ");
	if (skip(text, "pid="))
		text = skip_through(text, ", ");
	if (!(name = skip(text, "name=")))
		return text;
	for (int i = 0; i <= LONGEST_NAME && *name; i++) {
		if (skip(name, ", "))
			message = name + strlen(", ");
		/* /dev/kmsg writes a backslash, or a byte that is not printable, as \xNN. */
		name += skip(name, "\\x") ? strnlen(name, strlen("\\x00")) : 1;
	}
	return message ? message : skip_through(name, ", ");
}

/* The message looks like "NETIR_LINK_EVT Fatal XC0 i0 Link 00 (0x025001c6 ...)". */
static void set_nvlink_severity(const char *message, struct kernel_line *line)
{
	if (strcasestr(message, "nonfatal") || strcasestr(message, "non-fatal")) {
		line->flags |= LINE_OF_RESET;
	} else if (strstr(message, "Fatal")) {
		line->severity = SEVERITY_CRITICAL;
		TEXT_APPEND(line->meaning, ", fatal");
	}
}

/*
 * After an error, the driver logs Xid 45 for every channel, which can push the error's own line out
 * of the log. So an Xid 45 that names its cause is treated as that Xid.
 */
static void use_original_xid(const char *message, struct kernel_line *line)
{
	struct kernel_line cause = *line;
	int number;
	const char *end = read_number(skip_through(message, "caused by previous Xid "), &number);

	if (end && !*end && classify_xid(number, &cause) && cause.severity > SEVERITY_INFO)
		*line = cause;
}

/* Parses what krcReportXid prints after "Xid (". Under MIG, an instance follows the address. */
static bool classify_xid_line(const char *text, struct kernel_line *line)
{
	const char *message;
	int number;

	text = skip_through(read_address(skip_optional(text, "PCI:"), line->address), "): ");
	if (!(text = read_number(text, &number)))
		return false;
	classify_xid(number, line);
	if (!(message = skip_process(text)))
		return true;
	if (number == XID_CLEANUP)
		use_original_xid(message, line);
	else if (number == XID_RECOVERY_ACTION)
		match_message(recovery_actions, message, &code_gpu_xid, line);
	else if (number >= XID_FIRST_NVLINK && number <= XID_LAST_NVLINK)
		set_nvlink_severity(message, line);
	return true;
}

static bool classify_identity(enum line_kind kind, const char *text, struct kernel_line *line)
{
	line->kind = kind;
	return text[0] && TEXT_SET(line->meaning, text);
}

bool classify_nvidia(const char *text, struct kernel_line *line)
{
	const char *serial = skip(text, "GPU Board Serial Number: ");
	const char *gpu = skip(skip_optional(text, "The NVIDIA "), "GPU ");
	const char *rest =
		read_address(skip_optional(skip_optional(gpu, "at "), "PCI:"), line->address);
	int index;

	if (skip(text, "Xid ("))
		return classify_xid_line(skip(text, "Xid ("), line);
	if (serial)
		return classify_identity(LINE_GPU_SERIAL, serial, line);
	if (skip(rest, ": GPU-"))
		return classify_identity(LINE_GPU_UUID, skip(rest, ": "), line);
	if (skip_through(rest, "fallen off the bus"))
		return classify_xid(XID_OFF_THE_BUS, line);
	if (rest)
		return match_message(gpu_messages, skip(rest, ": "), &code_gpu_driver, line);
	/* Newer drivers put their own index of the GPU before the function's name. */
	rest = skip(read_number(skip(text, "GPU"), &index), " ");
	TEXT_SET(line->address, SOME_GPU);
	return match_message(unaddressed_messages, rest ? rest : text, &code_gpu_driver, line);
}

/* Parses text such as "3: SXid (PCI:0000:05:00.0): 12028, Non-fatal, Link 32 egress ...". */
bool classify_nvswitch(const char *text, struct kernel_line *line)
{
	struct kernel_line from_text;
	int number;

	text = skip(read_number(text, &number), ": SXid (PCI:");
	text = read_number(skip(read_address(text, line->address), "): "), &number);
	if (!text)
		return false;
	line->code = &code_nvswitch_error;
	look_up(sxids, "SXid", number, line);
	from_text = *line;
	if (match_message(sxid_messages, skip(text, ", "), line->code, &from_text)) {
		*line = from_text;
		TEXT_FORMAT(line->meaning, "SXid %d: %s", number, from_text.meaning);
	}
	return true;
}
