// The classes of a 16-bit type and its pair. See float16.h.

#define UMA_BITS UMA_NAME(__, _as_ushort)
#define UMA_FROM_BITS UMA_NAME(__ushort_as_, )
#define UMA_TO_FLOAT UMA_NAME(__, 2float)
#define UMA_FROM_FLOAT UMA_NAME(__float2, )

struct UMA_ONE;
UMA_CUDA_ANYWHERE float UMA_TO_FLOAT(UMA_ONE a);
UMA_CUDA_ANYWHERE UMA_ONE UMA_FROM_FLOAT(float a);
UMA_CUDA_ANYWHERE UMA_ONE UMA_NAME(__double2, )(double a);

struct __align__(2) UMA_ONE {
  UMA_ONE() = default;
  UMA_CUDA_ANYWHERE constexpr UMA_ONE(const UMA_ONE_RAW& raw) : __x(raw.x) {}
  UMA_CUDA_ANYWHERE UMA_ONE& operator=(const UMA_ONE_RAW& raw) { return *this = UMA_ONE(raw); }
  UMA_CUDA_ANYWHERE volatile UMA_ONE& operator=(const UMA_ONE_RAW& raw) volatile {
    __x = raw.x;
    return *this;
  }
  UMA_CUDA_ANYWHERE operator UMA_ONE_RAW() const { return UMA_ONE_RAW{__x}; }
  UMA_CUDA_ANYWHERE operator UMA_ONE_RAW() const volatile { return UMA_ONE_RAW{__x}; }

#ifdef UMA_HAS_CONVERSIONS
  UMA_CUDA_ANYWHERE UMA_ONE(float value) : __x(UMA_FROM_FLOAT(value).__x) {}
  UMA_CUDA_ANYWHERE UMA_ONE(double value) : __x(UMA_NAME(__double2, )(value).__x) {}
  UMA_CUDA_ANYWHERE UMA_ONE& operator=(float value) { return *this = UMA_ONE(value); }
  UMA_CUDA_ANYWHERE UMA_ONE& operator=(double value) { return *this = UMA_ONE(value); }
  UMA_CUDA_ANYWHERE operator float() const { return UMA_TO_FLOAT(*this); }
  UMA_CUDA_ANYWHERE constexpr operator bool() const { return (__x & 0x7FFF) != 0; }

#define UMA_FROM_INTEGER(T)                                                                       \
  UMA_CUDA_ANYWHERE UMA_ONE(T value)                                                              \
      : __x(static_cast<unsigned short>(UMA_FORMAT::from_integer(value, __uma::Rounding::rn))) {} \
  UMA_CUDA_ANYWHERE UMA_ONE& operator=(T value) { return *this = UMA_ONE(value); }
#define UMA_TO_INTEGER(T)                                                  \
  UMA_CUDA_ANYWHERE operator T() const {                                   \
    return __uma::to_integer<T>(UMA_TO_FLOAT(*this), __uma::Rounding::rz); \
  }
  UMA_CUDA_WIDE_INTEGERS(UMA_FROM_INTEGER)
  UMA_CUDA_ALL_INTEGERS(UMA_TO_INTEGER)
#undef UMA_TO_INTEGER
#undef UMA_FROM_INTEGER
#endif

 protected:
  unsigned short __x;
};

struct __align__(4) UMA_TWO {
  UMA_ONE x, y;

  UMA_TWO() = default;
  UMA_CUDA_ANYWHERE constexpr UMA_TWO(const UMA_ONE& low, const UMA_ONE& high) : x(low), y(high) {}
  UMA_CUDA_ANYWHERE UMA_TWO(const UMA_TWO_RAW& raw)
      : x(UMA_ONE_RAW{raw.x}), y(UMA_ONE_RAW{raw.y}) {}
  UMA_CUDA_ANYWHERE operator UMA_TWO_RAW() const { return __uma::same_bits<UMA_TWO_RAW>(*this); }
};
