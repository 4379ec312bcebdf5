// The primitives. The classes that are made of them are CCCL's, in <cuda/pipeline>.
#pragma once

#include "cuda_pipeline_primitives.h"
