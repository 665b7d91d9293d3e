/*
 * `ripstop beat` sends a datagram to an abstract socket of the `ripstop run` above it, whose name
 * is in the environment. This leaves no file behind, and works even if a program in between closes
 * its descriptors. Any thread.
 */
#ifndef RIPSTOP_RUN_BEAT_SOCKET_H
#define RIPSTOP_RUN_BEAT_SOCKET_H

#include "base/error.h"
#include "run/heartbeat.h"

#define BEAT_SOCKET_VARIABLE "RIPSTOP_RUN"

struct beat_socket_name {
	char text[48];
};

/* Returns the socket. */
int beat_socket_listen(struct beat_socket_name *name, struct error *err);
/* Reads the beats that wait, and ignores those of other users. */
void beat_socket_receive(int socket, struct heartbeat *heartbeat);
int beat_socket_send(const char *name, uint64_t step, int64_t allow, struct error *err);

#endif
