#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace scr {

constexpr int round_up(int value, int step) { return (value + step - 1) / step * step; }

// Zeroed bytes that start on a cache line.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(size_t size) : lines_((size + sizeof(Line) - 1) / sizeof(Line)) {}

  template <typename T = uint8_t>
  T* data() {
    return reinterpret_cast<T*>(lines_.data());
  }
  const uint8_t* data() const { return reinterpret_cast<const uint8_t*>(lines_.data()); }

 private:
  struct alignas(64) Line {
    uint8_t bytes[64];
  };
  std::vector<Line> lines_;
};

}  // namespace scr
