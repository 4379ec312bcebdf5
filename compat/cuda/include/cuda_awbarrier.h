// The primitives. The classes that are made of them are CCCL's, in <cuda/barrier>.
#pragma once

#include "cuda_awbarrier_primitives.h"
