/* uma-nvcc declares what this header stands for before a source begins. */
#pragma once

#include "cuda_runtime.h"
