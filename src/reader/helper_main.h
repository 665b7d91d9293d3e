/* The start of a helper process. `ripstop` and `ripstopd` call this first in main. */
#ifndef RIPSTOP_READER_HELPER_MAIN_H
#define RIPSTOP_READER_HELPER_MAIN_H

/* If the program was started as a helper, runs its source's hook and exits. Otherwise returns. */
void helper_main(int argc, char **argv);

#endif
