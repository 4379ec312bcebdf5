// Address spaces, and loads and stores with a cache hint.
#pragma once

#define UMA_CUDA_SPACE(Name, name, number, test)                                \
  UMA_CUDA_DEVICE unsigned __is##Name(const void* pointer) {                    \
    return __nvvm_isspacep_##test(pointer);                                     \
  }                                                                             \
  UMA_CUDA_DEVICE size_t __cvta_generic_to_##name(const void* pointer) {        \
    return (size_t)(const __attribute__((address_space(number))) void*)pointer; \
  }                                                                             \
  UMA_CUDA_DEVICE void* __cvta_##name##_to_generic(size_t address) {            \
    return (void*)(__attribute__((address_space(number))) void*)address;        \
  }
UMA_CUDA_SPACE(Global, global, 1, global)
UMA_CUDA_SPACE(Shared, shared, 3, shared)
UMA_CUDA_SPACE(Constant, constant, 4, const)
UMA_CUDA_SPACE(Local, local, 5, local)
#undef UMA_CUDA_SPACE

UMA_CUDA_DEVICE unsigned __isGridConstant(const void* pointer) {
  unsigned result;
  asm("{ .reg .pred p; isspacep.param p, %1; selp.u32 %0, 1, 0, p; }"
      : "=r"(result)
      : "l"(pointer));
  return result;
}

UMA_CUDA_DEVICE unsigned __nvvm_get_smem_pointer(void* pointer) {
  return unsigned(__cvta_generic_to_shared(pointer));
}

namespace __uma {

template <class Value>
struct Identity {
  using Type = Value;
};

// A value of that size as registers, and the instructions that move it.
template <size_t kBytes>
struct Hinted;

#define UMA_CUDA_LOAD(hint, type, registers, ...)                        \
  __device__ __forceinline__ void load_##hint(const void* address) {     \
    asm volatile("ld.global." #hint type " " registers ", [%[address]];" \
                 : __VA_ARGS__                                           \
                 : [address] "l"(address)                                \
                 : "memory");                                            \
  }
#define UMA_CUDA_STORE(hint, type, registers, ...)                                            \
  __device__ __forceinline__ void store_##hint(void* address) const {                         \
    asm volatile(                                                                             \
        "st.global." #hint type " [%[address]], " registers ";" ::__VA_ARGS__, [address] "l"( \
                                                                                   address)   \
        : "memory");                                                                          \
  }
#define UMA_CUDA_LOADS(...)      \
  UMA_CUDA_LOAD(nc, __VA_ARGS__) \
  UMA_CUDA_LOAD(ca, __VA_ARGS__) \
  UMA_CUDA_LOAD(cg, __VA_ARGS__) \
  UMA_CUDA_LOAD(cs, __VA_ARGS__) UMA_CUDA_LOAD(lu, __VA_ARGS__) UMA_CUDA_LOAD(cv, __VA_ARGS__)
#define UMA_CUDA_STORES(...)      \
  UMA_CUDA_STORE(wb, __VA_ARGS__) \
  UMA_CUDA_STORE(cg, __VA_ARGS__) UMA_CUDA_STORE(cs, __VA_ARGS__) UMA_CUDA_STORE(wt, __VA_ARGS__)
#define UMA_CUDA_HINTED(bytes, T, kind, type)  \
  template <>                                  \
  struct Hinted<bytes> {                       \
    T bits;                                    \
    UMA_CUDA_LOADS(type, "%0", "=" kind(bits)) \
    UMA_CUDA_STORES(type, "%0", kind(bits))    \
  };
UMA_CUDA_HINTED(1, unsigned short, "h", ".u8")
UMA_CUDA_HINTED(2, unsigned short, "h", ".u16")
UMA_CUDA_HINTED(4, unsigned, "r", ".u32")
UMA_CUDA_HINTED(8, unsigned long long, "l", ".u64")
template <>
struct Hinted<16> {
  unsigned long long low, high;
  UMA_CUDA_LOADS(".v2.u64", "{%0, %1}", "=l"(low), "=l"(high))
  UMA_CUDA_STORES(".v2.u64", "{%0, %1}", "l"(low), "l"(high))
};
#undef UMA_CUDA_HINTED
#undef UMA_CUDA_STORES
#undef UMA_CUDA_LOADS
#undef UMA_CUDA_STORE
#undef UMA_CUDA_LOAD

}  // namespace __uma

// The last parameter lets a program's own template for other types be preferred.
#define UMA_CUDA_HINTED_LOAD(name, hint)                                                       \
  template <class Value,                                                                       \
            size_t =                                                                           \
                sizeof(__uma::Hinted < alignof(Value) == sizeof(Value) ? sizeof(Value) : 0 >), \
            class... None>                                                                     \
  UMA_CUDA_DEVICE Value name(const Value* address, None...) {                                  \
    __uma::Hinted<sizeof(Value)> registers;                                                    \
    registers.load_##hint(address);                                                            \
    Value value;                                                                               \
    __builtin_memcpy(&value, &registers, sizeof value);                                        \
    return value;                                                                              \
  }
#define UMA_CUDA_HINTED_STORE(name, hint)                                                  \
  template <class Value>                                                                   \
  UMA_CUDA_DEVICE void name(Value* address, typename __uma::Identity<Value>::Type value) { \
    __uma::Hinted<sizeof(Value)> registers = {};                                           \
    __builtin_memcpy(&registers, &value, sizeof value);                                    \
    registers.store_##hint(address);                                                       \
  }
UMA_CUDA_HINTED_LOAD(__ldg, nc)
UMA_CUDA_HINTED_LOAD(__ldca, ca)
UMA_CUDA_HINTED_LOAD(__ldcg, cg)
UMA_CUDA_HINTED_LOAD(__ldcs, cs)
UMA_CUDA_HINTED_LOAD(__ldlu, lu)
UMA_CUDA_HINTED_LOAD(__ldcv, cv)
UMA_CUDA_HINTED_STORE(__stwb, wb)
UMA_CUDA_HINTED_STORE(__stcg, cg)
UMA_CUDA_HINTED_STORE(__stcs, cs)
UMA_CUDA_HINTED_STORE(__stwt, wt)
#undef UMA_CUDA_HINTED_STORE
#undef UMA_CUDA_HINTED_LOAD
