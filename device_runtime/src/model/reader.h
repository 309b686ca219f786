#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>

#include "error.h"
#include "geometry.h"

namespace scr {

constexpr size_t kAlignment = 64;
// Keeps every product in a stage finite.
constexpr float kMaxMagnitude = 1e6f;

[[noreturn]] inline void corrupt(const char* what) {
  fail(SCR_ERROR_MODEL_CORRUPT, "the model is corrupt: %s", what);
}

// Reads fields in order, and refuses any that is out of range or past the end.
class Reader {
 public:
  Reader(const uint8_t* begin, size_t size) : begin_(begin), size_(size) {}

  size_t remaining() const { return size_ - position_; }

  const uint8_t* bytes(size_t count) {
    if (count > remaining()) corrupt("a section ends too early");
    return begin_ + std::exchange(position_, position_ + count);
  }

  std::string_view text(size_t count) {
    return {reinterpret_cast<const char*>(bytes(count)), count};
  }

  template <typename T>
  T value() {
    T result;
    std::memcpy(&result, bytes(sizeof result), sizeof result);
    return result;
  }

  int integer(const char* name, int low, int high, int step = 1) {
    const int32_t result = value<int32_t>();
    if (result < low || result > high || result % step != 0) {
      fail(SCR_ERROR_MODEL_CORRUPT, "the model is corrupt: %s is %d, not %d to %d in steps of %d",
           name, result, low, high, step);
    }
    return result;
  }

  float real(const char* name, float low = -kMaxMagnitude, float high = kMaxMagnitude) {
    const float result = value<float>();
    if (!(result >= low && result <= high)) {
      fail(SCR_ERROR_MODEL_CORRUPT, "the model is corrupt: %s is %g, not %g to %g", name, result,
           low, high);
    }
    return result;
  }

  const uint8_t* align() {
    bytes((kAlignment - position_ % kAlignment) % kAlignment);
    return begin_ + position_;
  }

 private:
  const uint8_t* begin_;
  size_t size_;
  size_t position_ = 0;
};

}  // namespace scr
