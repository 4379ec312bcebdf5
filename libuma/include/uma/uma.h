/* UMA's C interface. Every call is thread-safe, returns a status and never raises a signal. */
#ifndef UMA_UMA_H
#define UMA_UMA_H

#include <uma/access.h>
#include <uma/cache.h>
#include <uma/collective.h>
#include <uma/counters.h>
#include <uma/fabric.h>
#include <uma/interpose.h>
#include <uma/managed.h>
#include <uma/memory.h>
#include <uma/multicast.h>
#include <uma/pools.h>
#include <uma/queue.h>
#include <uma/ranges.h>
#include <uma/recovery.h>
#include <uma/status.h>
#include <uma/stream.h>
#include <uma/vmm.h>

#endif
