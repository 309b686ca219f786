#include "model/checksum.h"

#include <array>

namespace scr {
namespace {

// The checksum is most of a model's load time, so it takes 16 bytes a step.
constexpr size_t kStep = 16;
using Tables = std::array<std::array<uint32_t, 256>, kStep>;

// tables[n][b] is the remainder of byte b followed by n zero bytes.
Tables make_tables() {
  Tables tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t remainder = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) remainder = remainder >> 1 ^ (remainder & 1) * 0xEDB88320u;
      table[byte] = remainder;
    }
  }
  return tables;
}

}  // namespace

uint32_t crc32(const uint8_t* bytes, size_t size) {
  // Made here, since as constants they would add 16 KB to what a web page downloads.
  static const Tables kTables = make_tables();
  uint32_t crc = ~0u;
  for (; size >= kStep; size -= kStep, bytes += kStep) {
    uint32_t next = 0;
    for (size_t i = 4; i < kStep; ++i) next ^= kTables[kStep - 1 - i][bytes[i]];
    for (size_t i = 0; i < 4; ++i) next ^= kTables[kStep - 1 - i][(bytes[i] ^ crc >> 8 * i) & 255];
    crc = next;
  }
  for (; size > 0; --size) crc = crc >> 8 ^ kTables[0][(crc ^ *bytes++) & 255];
  return ~crc;
}

}  // namespace scr
