// Handles: any bytes are refused or mean just one thing, and damage to a real one is seen.
#include "libuma/api/handle.h"

#include "tests/fuzz/fuzz.h"

namespace uma {

void fuzz(Bytes input) {
  Reader reader(input);
  uma_handle opaque{};
  lib::Handle handle{};
  if (!reader.read(opaque)) return;
  if (const auto decoded = lib::decode_handle(opaque)) {
    const uma_handle again = lib::encode_handle(*decoded);
    UMA_ASSERT(std::ranges::equal(bytes_of(again), bytes_of(opaque)));
  }

  std::ignore = Reader(input).read(handle);
  opaque = lib::encode_handle(handle);
  const auto decoded = lib::decode_handle(opaque);
  UMA_ASSERT(decoded && decoded->home == handle.home && decoded->cluster == handle.cluster &&
             decoded->pointer == handle.pointer && decoded->key == handle.key);

  std::array<std::byte, sizeof opaque> damage{};
  if (!reader.read(damage) || damage == decltype(damage){}) return;
  for (size_t i = 0; i < damage.size(); ++i) writable_bytes_of(opaque)[i] ^= damage[i];
  UMA_ASSERT(!lib::decode_handle(opaque));
}

}  // namespace uma
