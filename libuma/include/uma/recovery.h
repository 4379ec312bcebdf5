/* Surviving faults: hearing of them, catching a failed pointer access, and going on without the
   ranks that are gone. */
#ifndef UMA_RECOVERY_H
#define UMA_RECOVERY_H

#include <uma/collective.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases may add kinds, so ignore those that you do not know. */
typedef enum uma_fabric_event_kind {
  UMA_FABRIC_NODE_LOST = 1,   /* `node`, its memory and its programs are gone */
  UMA_FABRIC_NODE_JOINED = 2, /* `node` is up, with a new epoch and empty memory */
  UMA_FABRIC_PLANE_DOWN = 3,  /* this process's node has lost its link to `plane` */
  UMA_FABRIC_PLANE_UP = 4,
  /* The process that allocated the memory at `base`, which this one has imported, has ended without
     freeing it. The memory lives on. */
  UMA_FABRIC_OWNER_GONE = 5,
  UMA_FABRIC_DETACHED = 6, /* this process's own node is gone; no event follows */
  UMA_FABRIC_OVERFLOW = 7  /* the callback fell 4,096 events behind, and later ones were dropped */
} uma_fabric_event_kind;

typedef struct uma_fabric_event {
  size_t size; /* of the struct */
  uma_fabric_event_kind kind;
  int node;  /* -1 if it is about none; the home of the memory */
  int plane; /* -1 likewise */
  void* base;
  size_t bytes;
  const char* sentence; /* for a log; it lasts until the callback returns */
} uma_fabric_event;

typedef void (*uma_fabric_callback)(const uma_fabric_event* event, void* argument);

/* From now until uma_finalize, a thread of libuma calls `callback` for each event, one at a time
   and in order. It may make any UMA call but this one and uma_finalize. A process has one callback,
   and NULL removes it; on return, the one before is not running. */
UMA_API uma_status uma_set_fabric_callback(uma_fabric_callback callback, void* argument);

/* Runs `body`. If one of its pointer accesses to fabric memory fails, the rest of it is skipped, as
   by longjmp, and the status is returned in place of the signal. Calls may nest. */
UMA_API uma_status uma_try(void (*body)(void* argument), void* argument);

/* A collective on the ranks of `parent` that are still there: all get the same new team, in the
   same order. The caller leaves `parent`, so the other ranks' collectives on it fail and bring them
   here too. On return, the posted writes of all ranks whose nodes live have landed or failed. After
   UMA_ERROR_NO_MANAGER it may be called again. */
UMA_API uma_status uma_team_shrink(uma_team parent, uma_team* team);

/* UMA_OK while the team is whole; else the error that its collectives will come to. It waits for no
   other rank, and any thread may call it at any time. */
UMA_API uma_status uma_team_check(uma_team team);

#ifdef __cplusplus
}
#endif
#endif
