/* Allocating and sharing fabric memory. An allocation has one address in every process. */
#ifndef UMA_MEMORY_H
#define UMA_MEMORY_H

#include <uma/collective.h>
#include <uma/fabric.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Flags: one mode, which is a field and not bits, and any of the options below it. */
#define UMA_DIRECT 0U
#define UMA_POSTED 1U
#define UMA_CACHED 2U
#define UMA_MANAGED 3U
#define UMA_MODE_MASK 0xFU
#define UMA_PRIVATE 0x10U       /* allocation: reachable only through export and import */
#define UMA_READ_ONLY 0x20U     /* import: no writes */
#define UMA_UNINITIALIZED 0x40U /* uma_alloc: under --strict, junk in place of zeros */

typedef struct uma_handle {
  unsigned char opaque[64];
} uma_handle;

/* Zeroed, page-aligned memory on any device. The caller holds one reference to it. */
UMA_API uma_status uma_alloc(int device, size_t bytes, unsigned flags, void** ptr);
/* Completes posted writes and the queued work on this memory, and drops one of the caller's
   references. With the last reference of all, every process loses access before this returns. If a
   kernel that may use the memory runs on, the reference is dropped when it ends. NULL is ignored.
 */
UMA_API uma_status uma_free(void* ptr);

/* Collective: each rank allocates on its own device, and ptrs[r] is rank r's memory. If one rank
   fails, all do, and nothing stays allocated. */
UMA_API uma_status uma_alloc_all(uma_team team, size_t bytes, unsigned flags, void** ptrs);
/* Collective, and a barrier. */
UMA_API uma_status uma_free_all(uma_team team, void** ptrs);

/* `ptr` is anywhere in an allocation that the caller has access to; an import gives the same
   pointer back. A handle works on the same channel for as long as the allocation lives. */
UMA_API uma_status uma_export(void* ptr, uma_handle* handle);
/* Takes a reference, which uma_free of that pointer drops. */
UMA_API uma_status uma_import(const uma_handle* handle, unsigned flags, void** ptr);

/* An import in flight. */
typedef struct uma_import_request uma_import_request;
UMA_API uma_status uma_import_async(const uma_handle* handle, unsigned flags,
                                    uma_import_request** request);
/* Each ends the request with the import's status, except that uma_import_test leaves it open and
   returns UMA_ERROR_NOT_READY if it has not finished. */
UMA_API uma_status uma_import_wait(uma_import_request* request, void** ptr);
UMA_API uma_status uma_import_test(uma_import_request* request, void** ptr);

typedef struct uma_pointer_info {
  size_t size; /* set to sizeof the struct before the query */
  void* base;  /* of the allocation */
  size_t bytes;
  unsigned flags; /* the mode, UMA_PRIVATE, and UMA_READ_ONLY if this process may not write */
  uma_aperture aperture;
  int device; /* the home; -1 for a multicast pointer, as is the node */
  int node;
  uint64_t fabric_address; /* of the byte asked about */
  int native;              /* this process maps it, and no packet is sent */
} uma_pointer_info;

/* UMA_ERROR_NOT_MAPPED for a pointer to anything but fabric memory. */
UMA_API uma_status uma_pointer_query(const void* ptr, uma_pointer_info* info);

#ifdef __cplusplus
}
#endif
#endif
