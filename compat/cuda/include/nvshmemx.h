/* NVSHMEM's extensions to OpenSHMEM. One header declares both. */
#pragma once

#include <nvshmem.h>
