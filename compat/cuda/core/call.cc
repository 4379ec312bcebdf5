#include "compat/cuda/core/call.h"

#include <sched.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "protocol/check/scheduler.h"
#include "ptx/syntax/module.h"

namespace uma::cuda::api {
namespace {

std::string formatted(const char* format, va_list arguments) {
  char* made = nullptr;
  if (vasprintf(&made, format, arguments) < 0) throw std::bad_alloc();
  const std::unique_ptr<char, void (*)(void*)> owned(made, std::free);
  return made;
}

bool is_logging() {
  const char* level = std::getenv("UMA_LOG");
  return level != nullptr && *level != '\0' && std::strcmp(level, "off") != 0;
}

cudaError_t management_error(uma_status status) {
  switch (status) {
    case UMA_ERROR_OUT_OF_MEMORY:
    case UMA_ERROR_LIMIT:
      return cudaErrorMemoryAllocation;
    case UMA_ERROR_UNKNOWN_DEVICE:
      return cudaErrorInvalidDevice;
    case UMA_ERROR_INVALID_HANDLE:
    case UMA_ERROR_STALE_HANDLE:
    case UMA_ERROR_WRONG_CLUSTER:
      return cudaErrorInvalidResourceHandle;
    case UMA_ERROR_ACCESS_DENIED:
    case UMA_ERROR_NO_ROUTE:
      return cudaErrorNotPermitted;
    case UMA_ERROR_UNSUPPORTED:
      return cudaErrorNotSupported;
    case UMA_ERROR_NO_MANAGER:
      return cudaErrorSystemNotReady;
    case UMA_ERROR_INVALID_ARGUMENT:
    case UMA_ERROR_NOT_OWNED:
    case UMA_ERROR_OUT_OF_BOUNDS:
    case UMA_ERROR_NOT_MAPPED:
    case UMA_ERROR_MISALIGNED:
    case UMA_ERROR_MISMATCH:
      return cudaErrorInvalidValue;
    default:
      return access_error(status);
  }
}

}  // namespace

std::string text(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  std::string made = formatted(format, arguments);
  va_end(arguments);
  return made;
}

void fail(cudaError_t code, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const std::string sentence = formatted(format, arguments);
  va_end(arguments);
  throw Error(code, sentence);
}

void unsupported(const char* what) {
  throw Error(cudaErrorNotSupported, text("%s is not implemented", what), Error::kAlwaysPrinted);
}

void require(bool condition, const char* otherwise) {
  if (!condition) throw Error(cudaErrorInvalidValue, otherwise);
}

void require_flags(unsigned long long flags, unsigned long long known) {
  if ((flags & ~known) != 0) fail(cudaErrorInvalidValue, "it has no flags %#llx", flags & ~known);
}

void check(uma_status status) {
  if (status != UMA_OK) throw Error(management_error(status), uma_last_error());
}

void check(CUresult result) {
  if (result != CUDA_SUCCESS)
    throw Error(static_cast<cudaError_t>(result), "", Error::kAlreadyReported);
}

cudaError_t access_error(uma_status status) {
  switch (status) {
    case UMA_ERROR_NODE_LOST:
    case UMA_ERROR_RANK_LOST:
    case UMA_ERROR_SWITCH_LOST:
    case UMA_ERROR_NO_ROUTE:
    case UMA_ERROR_TIMEOUT:
      return cudaErrorNvlinkUncorrectable;
    case UMA_ERROR_POISONED:
      return cudaErrorECCUncorrectable;
    case UMA_ERROR_NO_FABRIC:
    case UMA_ERROR_NOT_INITIALIZED:
      return cudaErrorDevicesUnavailable;
    case UMA_ERROR_OUT_OF_MEMORY:
      return cudaErrorMemoryAllocation;
    case UMA_ERROR_MISALIGNED:
      return cudaErrorMisalignedAddress;
    case UMA_ERROR_SYSTEM:
      return cudaErrorOperatingSystem;
    case UMA_ERROR_PROTOCOL:
      return cudaErrorSystemDriverMismatch;
    default:
      return cudaErrorIllegalAddress;
  }
}

void check_access(uma_status status) {
  if (status != UMA_OK) throw Error(access_error(status), uma_last_error());
}

ThreadCall& this_call() {
  static constinit thread_local ThreadCall call;
  return call;
}

CallScope::CallScope(const char* name, bool is_runtime)
    : is_outermost_(this_call().name == nullptr) {
  if (!is_outermost_) return;
  this_call().name = name;
  this_call().is_runtime = is_runtime;
}

CallScope::~CallScope() {
  if (!is_outermost_) return;
  this_call().name = nullptr;
  this_call().is_runtime = false;
}

void log_sentence(const std::string& sentence) {
  if (is_logging()) std::fprintf(stderr, "uma: %s: %s\n", this_call().name, sentence.c_str());
}

CUresult readiness(bool is_ready) {
  if (is_ready) return CUDA_SUCCESS;
  if (auto* scheduler = uma_scheduler()) scheduler->look_failed();
  sched_yield();
  return CUDA_ERROR_NOT_READY;
}

CUresult report_failure(const std::exception& exception) {
  cudaError_t code = cudaErrorOperatingSystem;
  Error::Volume volume = Error::kLogged;
  if (const auto* error = dynamic_cast<const Error*>(&exception)) {
    code = error->code;
    volume = error->volume;
  } else if (dynamic_cast<const ptx::Error*>(&exception) != nullptr) {
    code = cudaErrorInvalidPtx;
    volume = Error::kAlwaysPrinted;
  } else if (dynamic_cast<const std::bad_alloc*>(&exception) != nullptr ||
             dynamic_cast<const std::length_error*>(&exception) != nullptr) {
    code = cudaErrorMemoryAllocation;
  }
  const ThreadCall& call = this_call();
  if (!call.is_runtime && driver_error_name(code) == nullptr) code = cudaErrorInvalidValue;
  if (volume == Error::kAlwaysPrinted || (volume == Error::kLogged && is_logging())) {
    std::fprintf(stderr, "uma: %s: %s: %s\n", call.name,
                 call.is_runtime ? runtime_error_name(code) : driver_error_name(code),
                 exception.what());
  }
  return static_cast<CUresult>(code);
}

cudaError_t RuntimeCall::end(CUresult result) const {
  const auto error = static_cast<cudaError_t>(result);
  if (error != cudaSuccess && error != cudaErrorNotReady) this_call().last_error = error;
  return error;
}

}  // namespace uma::cuda::api
