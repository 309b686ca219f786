#pragma once

#include <cstddef>
#include <cstdint>

namespace scr {

// CRC-32, as zlib computes it.
uint32_t crc32(const uint8_t* bytes, size_t size);

}  // namespace scr
