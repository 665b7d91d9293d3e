/*
 * How `ripstop beat` reaches the `ripstop run` above it: a datagram to an abstract socket, whose
 * name is in the environment. That leaves no file behind, and survives a program in between that
 * closes its descriptors. Any thread.
 */
#ifndef RIPSTOP_RUN_BEAT_SOCKET_H
#define RIPSTOP_RUN_BEAT_SOCKET_H

#include "base/error.h"
#include "run/pulse.h"

#define BEAT_SOCKET_VARIABLE "RIPSTOP_RUN"

struct beat_socket_name {
	char text[48];
};

/* Returns the socket. */
int beat_socket_listen(struct beat_socket_name *name, struct error *err);
/* Takes the beats that wait, and ignores other users'. */
void beat_socket_receive(int socket, struct pulse *pulse);
int beat_socket_send(const char *name, uint64_t step, int64_t allow, struct error *err);

#endif
