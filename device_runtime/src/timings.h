#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>

#include "scralign.h"

namespace scr {

// One thread records while another takes, and neither waits.
class Timings {
 public:
  static int bucket_of(uint64_t nanoseconds) {
    const double index = std::ceil(16 * std::log2(static_cast<double>(nanoseconds))) - 1;
    return static_cast<int>(std::clamp(index, 0.0, SCR_TIMING_BUCKETS - 1.0));
  }

  void record(uint64_t nanoseconds) {
    total_ns_.fetch_add(nanoseconds, std::memory_order_relaxed);
    buckets_[bucket_of(nanoseconds)].fetch_add(1, std::memory_order_relaxed);
  }

  void move_into(scr_timings& timings) {
    uint64_t frames = 0;
    for (int i = 0; i < SCR_TIMING_BUCKETS; ++i) {
      const uint64_t count = buckets_[i].exchange(0, std::memory_order_relaxed);
      timings.buckets[i] += count;
      frames += count;
    }
    // Time without a frame belongs to one that is being recorded just now.
    if (frames) timings.total_ns += total_ns_.exchange(0, std::memory_order_relaxed);
  }

 private:
  std::atomic<uint64_t> total_ns_{0};
  std::atomic<uint64_t> buckets_[SCR_TIMING_BUCKETS] = {};
};

}  // namespace scr
