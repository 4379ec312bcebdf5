/* Virtual memory management: physical memory and addresses apart, as with CUDA's cuMem calls.
   These addresses mean nothing to another process. */
#ifndef UMA_VMM_H
#define UMA_VMM_H

#include <uma/memory.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Physical memory, as this process names it. Never 0. */
typedef uint64_t uma_mem;

/* 2 MiB: the unit of the sizes of physical memory, and of mappings. */
UMA_API uma_status uma_mem_granularity(int device, size_t* bytes);

/* Memory on any device, with no address. It is zeroed, except under --strict. `flags` is UMA_DIRECT
 * or UMA_POSTED. */
UMA_API uma_status uma_mem_create(int device, size_t bytes, unsigned flags, uma_mem* mem);
/* Undoes one create, import or retain. Memory lives until no process holds or maps it. */
UMA_API uma_status uma_mem_release(uma_mem mem);
/* The memory that is mapped at `ptr`, held once more, even if it had been released. */
UMA_API uma_status uma_mem_retain(const void* ptr, uma_mem* mem);

/* These handles are for uma_mem_import alone, on the same channel. */
UMA_API uma_status uma_mem_export(uma_mem mem, uma_handle* handle);
UMA_API uma_status uma_mem_import(const uma_handle* handle, uma_mem* mem);

typedef struct uma_mem_info {
  size_t size; /* set to sizeof the struct before the query */
  size_t bytes;
  int device;
  unsigned flags;
} uma_mem_info;
UMA_API uma_status uma_mem_query(uma_mem mem, uma_mem_info* info);

/* Addresses with nothing behind them. `bytes` and `hint` are multiples of 4 KiB. `alignment` is a
   power of two or 0, and counts as at least the granularity. A hint that is taken is ignored. */
UMA_API uma_status uma_mem_address_reserve(size_t bytes, size_t alignment, void* hint, void** ptr);
/* One whole reservation, in which nothing is mapped. */
UMA_API uma_status uma_mem_address_free(void* ptr, size_t bytes);

/* Puts `bytes` of `mem`, from `offset` on, at reserved addresses that are not mapped. No device has
   access yet. */
UMA_API uma_status uma_mem_map(void* ptr, size_t bytes, size_t offset, uma_mem mem);
/* The range is whole mappings, with no gap. It completes posted writes, and stays reserved. */
UMA_API uma_status uma_mem_unmap(void* ptr, size_t bytes);

typedef enum uma_mem_access {
  UMA_MEM_NO_ACCESS = 0,
  UMA_MEM_READ = 1,
  UMA_MEM_READ_WRITE = 3
} uma_mem_access;

typedef struct uma_mem_access_desc {
  int device; /* a GPU. A call has the rights of uma_device(); a pointer to native memory has the
                 widest among the GPUs that this process has used. */
  uma_mem_access access;
} uma_mem_access_desc;

/* The range is whole mappings, with no gap. Devices that are not named keep their access. */
UMA_API uma_status uma_mem_set_access(void* ptr, size_t bytes, const uma_mem_access_desc* descs,
                                      size_t count);
UMA_API uma_status uma_mem_get_access(const void* ptr, int device, uma_mem_access* access);

#ifdef __cplusplus
}
#endif
#endif
