/* The codes of findings about RDMA adapters and their ports. */
#ifndef RIPSTOP_SOURCE_RDMA_CODES_H
#define RIPSTOP_SOURCE_RDMA_CODES_H

#include "model/code.h"

/* name, severity, repair, rank, flags, action, happened */
#define RDMA_CODES(X)                                                                              \
	X(port_missing, CRITICAL, RESEAT, 10, CODE_FROM_BOOT | CODE_IN_FORMAT_1,                   \
	  "Look for the adapter in the kernel log; power-cycle the node, then reseat or "          \
	  "replace the card.",                                                                     \
	  "vanished")                                                                              \
	X(link_down, CRITICAL, RESEAT, 30,                                                         \
	  CODE_FROM_SWITCH | CODE_FROM_BOOT | CODE_OF_PORT | CODE_LINK_LOST | CODE_CUTS_TRAFFIC |  \
		  CODE_IN_FORMAT_1,                                                                \
	  "Check that the cable is seated and the switch port is up; then replace the "            \
	  "cable.",                                                                                \
	  "went down")                                                                             \
	X(port_inactive, CRITICAL, FABRIC, 40,                                                     \
	  CODE_FROM_SWITCH | CODE_FROM_BOOT | CODE_OF_PORT | CODE_LINK_LOST | CODE_CUTS_TRAFFIC |  \
		  CODE_IN_FORMAT_1,                                                                \
	  "Check that the subnet manager runs and reaches this port; the cable is not at "         \
	  "fault.",                                                                                \
	  "became inactive")                                                                       \
	X(rate_low, CRITICAL, RESEAT, 50, CODE_FROM_SWITCH | CODE_OF_PORT | CODE_IN_FORMAT_1,      \
	  "Reseat or replace the cable, then check the switch port.", "slowed down")               \
	X(link_layer_mismatch, CRITICAL, CONFIGURE, 60, CODE_OF_PORT | CODE_IN_FORMAT_1,           \
	  "Set the port's link type in the adapter's firmware, and reboot.", NULL)                 \
	X(mtu_mismatch, WARNING, CONFIGURE, 70, CODE_OF_PORT | CODE_IN_FORMAT_1,                   \
	  "Set the MTU in the node's network configuration.", NULL)                                \
	X(firmware_mismatch, WARNING, CONFIGURE, 80, CODE_OF_PORT | CODE_IN_FORMAT_1,              \
	  "Flash an allowed firmware, then reset the adapter.", NULL)                              \
	X(bond_degraded, WARNING, RESEAT, 90, CODE_OF_PORT | CODE_CUTS_TRAFFIC | CODE_IN_FORMAT_1, \
	  "Check that member's cable and switch port.", "lost a member")                           \
	X(gid_missing, CRITICAL, CONFIGURE, 100, CODE_FROM_BOOT | CODE_OF_PORT | CODE_IN_FORMAT_1, \
	  "Give the netdev its IP address, and check that RoCE is on.", "lost its RoCE address")   \
	X(qos_mismatch, WARNING, CONFIGURE, 110, CODE_OF_PORT | CODE_IN_FORMAT_1,                  \
	  "Apply the fabric's flow control and ECN settings again.", NULL)                         \
	X(cable_threshold, WARNING, RESEAT, 120, CODE_OF_PORT | CODE_IN_FORMAT_1,                  \
	  "Clean the fibre and check the airflow; then replace the module.", NULL)                 \
	X(counter_rate, WARNING, RESEAT, 220, CODE_LATCHED | CODE_FROM_SWITCH | CODE_IN_FORMAT_1,  \
	  "Clean, reseat or replace the cable, then check the switch port.",                       \
	  "counted too many errors")                                                               \
	X(link_flap, CRITICAL, RESEAT, 230,                                                        \
	  CODE_LATCHED | CODE_ENDS_WHEN_CALM | CODE_FROM_SWITCH | CODE_LINK_LOST |                 \
		  CODE_CUTS_TRAFFIC | CODE_IN_FORMAT_1,                                            \
	  "Reseat or replace the cable, then check the switch port.", "was found flapping")        \
	X(adapter_unusable, WARNING, REBOOT, 290, 0,                                               \
	  "Read the kernel log, then power-cycle the node; if the driver still fails, "            \
	  "replace the card.",                                                                     \
	  "was left without a working driver")                                                     \
	X(port_lent, INFO, CONFIGURE, 320, CODE_HIDES_PART,                                        \
	  "Nothing needs doing; the port is judged again when it returns.",                        \
	  "was lent to a pod or a guest")                                                          \
	X(counter_saturated, INFO, RESET, 330, CODE_IN_ROWS | CODE_IN_FORMAT_1,                    \
	  "Reset the port's counters, as with perfquery -R.", NULL)

RDMA_CODES(CODE_DECLARE)

#endif
