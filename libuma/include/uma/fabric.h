/* Joining the fabric, and what is on it. */
#ifndef UMA_FABRIC_H
#define UMA_FABRIC_H

#include <stddef.h>
#include <stdint.h>
#include <uma/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Attaches to a node, waiting for it up to the peer timeout. It does not wait for other ranks.
   Calls nest: the last uma_finalize completes posted writes, drops the process's references and
   detaches. No other thread may be using the fabric then. */
UMA_API uma_status uma_init(void);
UMA_API uma_status uma_finalize(void);

/* Each is -1 outside uma_init and uma_finalize. */
UMA_API int uma_rank(void);
UMA_API int uma_size(void);
UMA_API int uma_device(void); /* this thread's, or in a kernel its stream's */
UMA_API int uma_device_count(void);

/* Makes this thread act as another GPU of its node: its requests leave from that GPU's port, with
   that GPU's rights, and the streams that it creates run there. Threads start on the rank's GPU. */
UMA_API uma_status uma_set_device(int device);

/* How an address is routed: own HBM, host memory, or anything else. */
typedef enum uma_aperture {
  UMA_APERTURE_VIDEO = 0,
  UMA_APERTURE_SYS = 1,
  UMA_APERTURE_PEER = 2
} uma_aperture;

/* Set `size` to sizeof the struct before a query; only that many bytes are written. */
typedef struct uma_device_info {
  size_t size;
  int node;
  int index; /* among its node's GPUs */
  uint32_t port;
  uint32_t clique;
  uint64_t fabric_base;
  uint64_t capacity;
  int native; /* this process maps its memory, and no packet is sent */
} uma_device_info;

/* Every process has the same list, in node order. */
UMA_API uma_status uma_device_query(int device, uma_device_info* info);

/* Sets *can to whether `device` has a route to `peer`. If not, uma_last_error() says why. */
UMA_API uma_status uma_can_access_peer(int device, int peer, int* can);

typedef enum uma_probe_state {
  UMA_PROBE_NOT_STARTED = 0, /* the node has not reached the manager */
  UMA_PROBE_IN_PROGRESS = 1, /* it is registered, and its links are not up */
  UMA_PROBE_DONE = 2,
  UMA_PROBE_UNSUPPORTED = 3 /* the manager refused the node */
} uma_probe_state;

/* What a GPU says that it is, to a CUDA program. */
typedef enum uma_gpu_model { UMA_GPU_H100 = 0, UMA_GPU_GB200 = 1 } uma_gpu_model;

typedef struct uma_probe_info {
  size_t size;
  uma_probe_state state;
  int node;
  uint32_t clique;      /* this and the rest are 0 until the probe is in progress */
  uint64_t fabric_base; /* of the node's first GPU */
  uint8_t cluster_uuid[16];
  int nodes;        /* of the fabric, without its pools */
  int first_device; /* the node's GPUs have the numbers from this one on */
  int gpus;
  uma_gpu_model model;
  uint64_t capacity; /* of each of them */
} uma_probe_info;

/* The fabric probe of this process's node. It never waits, and works before uma_init. */
UMA_API uma_status uma_probe(uma_probe_info* info);

/* "userfaultfd" or "sigsegv"; NULL outside uma_init and uma_finalize. */
UMA_API const char* uma_trap_backend(void);

#ifdef __cplusplus
}
#endif
#endif
