/* OpenSHMEM requires this header for a library's extensions. UMA's are in <uma/uma.h>. */
#include <shmem.h>
