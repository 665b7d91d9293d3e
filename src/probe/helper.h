/* The start of a probe's helper process. `ripstop` and `ripstopd` call this first in main. */
#ifndef RIPSTOP_PROBE_HELPER_H
#define RIPSTOP_PROBE_HELPER_H

/* If the program was started as such a helper, serves its session and exits. Otherwise returns. */
void probe_helper_main(int argc, char **argv);

#endif
