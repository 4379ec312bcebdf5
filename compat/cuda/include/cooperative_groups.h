// Cooperative groups: sets of threads that synchronize and exchange values, from a lane to a grid.
#pragma once

#if defined(__CUDA__) && defined(__clang__)
#define _CG_HAS_GRID_GROUP
#define _CG_HAS_CLUSTER_GROUP
#define _CG_HAS_MATCH_COLLECTIVE

#include "cooperative_groups/details/blocks.h"
#include "cooperative_groups/details/lanes.h"
#include "cooperative_groups/details/partitions.h"
#include "cooperative_groups/details/tiles.h"
#else
namespace cooperative_groups {}
#endif
