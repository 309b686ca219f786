#pragma once

#include <chrono>
#include <cstdint>

namespace scr {

inline uint64_t steady_ns() {
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<uint64_t>(now.count());
}

// Adds the time for which it lives to a total.
class Stopwatch {
 public:
  explicit Stopwatch(uint64_t& total_ns) : total_ns_(total_ns) {}
  Stopwatch(const Stopwatch&) = delete;
  ~Stopwatch() { total_ns_ += steady_ns() - began_; }

 private:
  uint64_t& total_ns_;
  uint64_t began_ = steady_ns();
};

}  // namespace scr
