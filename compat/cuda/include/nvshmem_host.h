/* NVSHMEM's host routines. One header declares those and the kernels'. */
#pragma once

#include <nvshmem.h>
