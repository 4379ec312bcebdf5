/* NVSHMEM's types and constants, and the codes by which its typed routines name their work. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define NVSHMEM_MAJOR_VERSION 1
#define NVSHMEM_MINOR_VERSION 3
#define NVSHMEM_VENDOR_MAJOR_VERSION 3
#define NVSHMEM_VENDOR_MINOR_VERSION 2
#define NVSHMEM_VENDOR_PATCH_VERSION 0
#define NVSHMEM_VENDOR_VERSION 30200
#define NVSHMEM_VENDOR_STRING "UMA"
#define NVSHMEM_MAX_NAME_LEN 256

enum {
  NVSHMEM_THREAD_SINGLE,
  NVSHMEM_THREAD_FUNNELED,
  NVSHMEM_THREAD_SERIALIZED,
  NVSHMEM_THREAD_MULTIPLE
};
enum {
  NVSHMEM_CMP_EQ,
  NVSHMEM_CMP_NE,
  NVSHMEM_CMP_LT,
  NVSHMEM_CMP_LE,
  NVSHMEM_CMP_GT,
  NVSHMEM_CMP_GE
};
enum { NVSHMEM_SIGNAL_SET, NVSHMEM_SIGNAL_ADD };

enum {
  NVSHMEM_STATUS_NOT_INITIALIZED,
  NVSHMEM_STATUS_IS_BOOTSTRAPPED,
  NVSHMEM_STATUS_IS_INITIALIZED,
  NVSHMEM_STATUS_LIMITED_MPG,
  NVSHMEM_STATUS_FULL_MPG
};

enum {
  NVSHMEMX_SUCCESS,
  NVSHMEMX_ERROR_INVALID_VALUE,
  NVSHMEMX_ERROR_OUT_OF_MEMORY,
  NVSHMEMX_ERROR_NOT_SUPPORTED,
  NVSHMEMX_ERROR_SYMMETRY,
  NVSHMEMX_ERROR_GPU_NOT_SELECTED,
  NVSHMEMX_ERROR_COLLECTIVE_LAUNCH_FAILED,
  NVSHMEMX_ERROR_INTERNAL
};

typedef int32_t nvshmem_team_t;
typedef nvshmem_team_t nvshmemx_team_t;
enum { NVSHMEM_TEAM_INVALID = -1, NVSHMEM_TEAM_WORLD, NVSHMEM_TEAM_SHARED, NVSHMEMX_TEAM_NODE };

typedef struct nvshmem_team_config_t {
  int num_contexts;
} nvshmem_team_config_t;
#define NVSHMEM_TEAM_NUM_CONTEXTS 1L
#define NVSHMEM_TEAM_CONFIG_INITIALIZER {0}

enum {
  NVSHMEMX_INIT_WITH_MPI_COMM = 1 << 1,
  NVSHMEMX_INIT_WITH_SHMEM = 1 << 2,
  NVSHMEMX_INIT_WITH_UNIQUEID = 1 << 3
};

typedef struct nvshmemx_uniqueid_t {
  int version;
  char internal[124];
} nvshmemx_uniqueid_t;
#define NVSHMEMX_UNIQUEID_INITIALIZER {0, {0}}

typedef struct nvshmemx_init_attr_t {
  void* mpi_comm; /* the address of an MPI_Comm */
  /* Set by nvshmemx_set_attr_uniqueid_args. The ID is read when the PE joins. */
  const nvshmemx_uniqueid_t* id;
  int rank;
  int ranks;
} nvshmemx_init_attr_t;
#define NVSHMEMX_INIT_ATTR_INITIALIZER {NULL, NULL, 0, 0}

/* An element is one of these plus its bytes. A value of any type travels in the low bytes of a
 * uint64_t. */
enum {
  UMA_NVSHMEM_SIGNED = 0,
  UMA_NVSHMEM_UNSIGNED = 0x100,
  UMA_NVSHMEM_REAL = 0x200,
  UMA_NVSHMEM_BFLOAT = 0x400
};

/* For atomics, which have all but the minimum, maximum and product, and for reductions. */
enum {
  UMA_NVSHMEM_SUM,
  UMA_NVSHMEM_MIN,
  UMA_NVSHMEM_MAX,
  UMA_NVSHMEM_AND,
  UMA_NVSHMEM_OR,
  UMA_NVSHMEM_XOR,
  UMA_NVSHMEM_PRODUCT,
  UMA_NVSHMEM_SET
};

/* How many words of a set must compare true. */
enum { UMA_NVSHMEM_ALL, UMA_NVSHMEM_ANY, UMA_NVSHMEM_SOME };
