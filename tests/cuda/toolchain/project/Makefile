# As Makefiles for CUDA are usually written: the host's compiler links.
NVCC := $(CUDA_HOME)/bin/nvcc
NVCCFLAGS := -ccbin $(CXX) -m64 -std=c++14 -O2 -lineinfo -Xptxas -v -Xcompiler -fPIC,-Wall \
  -gencode arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=\"sm_90,compute_90\"

app: main.o kernel.o libscale.a linked.o
	$(CXX) main.o kernel.o linked.o -L. -lscale -L$(CUDA_HOME)/lib64 -lcudart -o $@
linked.o: kernel.o libscale.a
	$(NVCC) $(NVCCFLAGS) -dlink $^ -o $@
libscale.a: scale.o
	$(NVCC) -lib $^ -o $@
main.o: main.cc
	$(CXX) -I$(CUDA_HOME)/include -c $<
%.o: %.cu
	$(NVCC) $(NVCCFLAGS) -MMD -MP -dc $< -o $@

-include *.d
