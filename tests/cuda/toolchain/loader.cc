// Loads the module that its argument names, from the file and then from memory, and runs `answer`.
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>

namespace {

void check(CUresult result) {
  if (result != CUDA_SUCCESS) std::exit(1);
}

int answer_of(CUmodule module) {
  CUfunction kernel = nullptr;
  CUdeviceptr place = 0;
  void* arguments[] = {&place};
  int answer = 0;
  check(cuModuleGetFunction(&kernel, module, "answer"));
  check(cuMemAlloc(&place, sizeof answer));
  check(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  check(cuMemcpyDtoH(&answer, place, sizeof answer));
  return answer;
}

}  // namespace

int main(int /*count*/, char** words) {
  CUcontext context = nullptr;
  check(cuInit(0));
  // CUDA 12 has the first form, and CUDA 13 the second.
  check(cuCtxCreate(&context, 0, 0));
  check(cuCtxCreate(&context, nullptr, 0, 0));
  CUmodule from_file = nullptr, from_memory = nullptr;
  check(cuModuleLoad(&from_file, words[1]));
  std::ifstream file(words[1], std::ios::binary);
  std::string image(std::istreambuf_iterator<char>(file), {});
  // A program passes no size, so what follows a binary image in memory must not be read.
  if (std::string(words[1]).find(".ptx") == std::string::npos) image += "not part of it";
  check(cuModuleLoadData(&from_memory, image.data()));
  std::printf("%d and %d\n", answer_of(from_file), answer_of(from_memory));
}
