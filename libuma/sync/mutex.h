// Mutexes in fabric memory. These take any mutex, and give what pthread's calls do.
#pragma once

#include <pthread.h>
#include <threads.h>

#include <cerrno>

namespace uma::lib {

int lock_any_mutex(pthread_mutex_t* mutex);
int unlock_any_mutex(pthread_mutex_t* mutex);

// C11's objects are pthread's under other names.
inline pthread_mutex_t* as_pthread(mtx_t* mutex) {
  return reinterpret_cast<pthread_mutex_t*>(mutex);
}
inline pthread_cond_t* as_pthread(cnd_t* condition) {
  return reinterpret_cast<pthread_cond_t*>(condition);
}

inline int as_c11(int error) {
  if (error == 0) return thrd_success;
  if (error == EBUSY) return thrd_busy;
  return error == ETIMEDOUT ? thrd_timedout : thrd_error;
}

}  // namespace uma::lib
