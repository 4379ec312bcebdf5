// How a call of the driver or the runtime fails: inside by an exception, outside by a code.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <uma/status.h>

#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

namespace uma::cuda::api {

// The two APIs number their errors alike, and the runtime has a few more.
class Error : public std::runtime_error {
 public:
  enum Volume { kLogged, kAlwaysPrinted, kAlreadyReported };

  Error(cudaError_t error, const std::string& sentence, Volume how = kLogged)
      : std::runtime_error(sentence), code(error), volume(how) {}

  cudaError_t code;
  Volume volume;
};

[[gnu::format(printf, 1, 2)]] std::string text(const char* format, ...);
[[noreturn, gnu::format(printf, 2, 3)]] void fail(cudaError_t code, const char* format, ...);
// `what` is followed by "is not implemented".
[[noreturn]] void unsupported(const char* what);
// Fails with cudaErrorInvalidValue.
void require(bool condition, const char* otherwise);
void require_flags(unsigned long long flags, unsigned long long known);
// For libuma's calls that manage memory, and for a call of the driver within another call.
void check(uma_status status);
void check(CUresult result);
// What it means that an access to memory failed like this.
cudaError_t access_error(uma_status status);
void check_access(uma_status status);

template <class T>
T& given(T* pointer) {
  require(pointer != nullptr, "a pointer that the call needs is null");
  return *pointer;
}

template <class T>
std::span<T> array_of(T* first, size_t count) {
  require(first != nullptr || count == 0, "an array that the call needs is null");
  return {first, count};
}

inline void* pointer_to(uint64_t address) { return reinterpret_cast<void*>(address); }
inline CUdeviceptr address_of(const void* pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

// Null for a number that is no error of that API.
const char* runtime_error_name(int code);
const char* driver_error_name(int code);
const char* error_text(int code);

// What this thread is doing. It has no destructor, since exit handlers make calls too.
struct ThreadCall {
  const char* name = nullptr;  // of the outermost call
  bool is_runtime = false;     // so CUDA and a primary context start when they are needed
  bool has_own_default_stream = false;
  cudaError_t last_error = cudaSuccess;
};
ThreadCall& this_call();

class CallScope {
 public:
  CallScope(const char* name, bool is_runtime);
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;
  ~CallScope();

 private:
  bool is_outermost_;
};

// Prints it after the call's name, if UMA_LOG is set.
void log_sentence(const std::string& sentence);
// For a query, which programs repeat in a loop: it lets the work that they wait for have the core.
CUresult readiness(bool is_ready);
CUresult report_failure(const std::exception& exception);

// The body returns nothing, or a CUresult that needs no sentence.
template <class Body>
CUresult driver_call(const Body& body, const char* name = __builtin_FUNCTION()) {
  const CallScope scope(name, false);
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return CUDA_SUCCESS;
    } else {
      return body();
    }
  } catch (const std::exception& exception) {
    return report_failure(exception);
  }
}

// In RuntimeCall().end(cuSomething()), the driver's call is made on behalf of the runtime.
class RuntimeCall {
 public:
  explicit RuntimeCall(const char* name = __builtin_FUNCTION()) : scope_(name, true) {}

  cudaError_t end(CUresult result) const;

 private:
  CallScope scope_;
};

template <class Body>
cudaError_t runtime_call(const Body& body, const char* name = __builtin_FUNCTION()) {
  return RuntimeCall(name).end(driver_call(body));
}

}  // namespace uma::cuda::api
