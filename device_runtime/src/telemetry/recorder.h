// What an aligner remembers of its frames. One thread records while another takes, and neither
// waits.
#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "scralign.h"

namespace scr {

class Counter {
 public:
  void add(uint64_t amount) { value_.fetch_add(amount, std::memory_order_relaxed); }
  uint64_t take() { return value_.exchange(0, std::memory_order_relaxed); }

 private:
  std::atomic<uint64_t> value_{0};
};

class Histogram {
 public:
  static int bucket_of(uint64_t nanoseconds) {
    const double index = std::ceil(16 * std::log2(static_cast<double>(nanoseconds))) - 1;
    return static_cast<int>(std::clamp(index, 0.0, SCR_TIMING_BUCKETS - 1.0));
  }

  void record(uint64_t nanoseconds) {
    total_ns_.add(nanoseconds);
    buckets_[bucket_of(nanoseconds)].add(1);
  }

  // Returns how many durations it moved.
  uint64_t move_into(scr_timings& timings) {
    uint64_t moved = 0;
    for (int i = 0; i < SCR_TIMING_BUCKETS; ++i) {
      const uint64_t count = buckets_[i].take();
      timings.buckets[i] += count;
      moved += count;
    }
    // Time without a count belongs to a frame that is being recorded just now.
    if (moved) timings.total_ns += total_ns_.take();
    return moved;
  }

 private:
  Counter total_ns_, buckets_[SCR_TIMING_BUCKETS];
};

struct FrameEvents {
  bool searched = false;
  int faces_lost = 0;
};

class Recorder {
 public:
  void record(uint64_t began_ns, uint64_t ended_ns, uint64_t alignment_ns, FrameEvents events,
              const std::vector<scr_face>& faces) {
    frame_.record(ended_ns - began_ns);
    if (alignment_ns) alignment_.record(alignment_ns);
    if (events.searched) detection_.record(ended_ns - began_ns - alignment_ns);
    const uint64_t previous_ns = std::exchange(last_began_ns_, began_ns);
    if (previous_ns && began_ns - previous_ns <= kLongestGapNs) {
      gap_count_.add(1);
      gap_ns_.add(began_ns - previous_ns);
    }
    float confidence = 0;
    for (const scr_face& face : faces) confidence += face.confidence;
    faces_.add(faces.size());
    frames_with_face_.add(!faces.empty());
    confidence_.add(static_cast<uint32_t>(confidence * kConfidenceSteps));
    if (events.faces_lost) faces_lost_.add(events.faces_lost);
  }

  void move_frames_into(scr_timings& timings) { frame_.move_into(timings); }

  // Returns whether there was a frame.
  bool move_into(scr_report& report) {
    if (!frame_.move_into(report.frame)) return false;
    detection_.move_into(report.detection);
    alignment_.move_into(report.alignment);
    report.gap_count += gap_count_.take();
    report.gap_ns += gap_ns_.take();
    report.confidence_sum += static_cast<double>(confidence_.take()) / kConfidenceSteps;
    report.faces += faces_.take();
    report.frames_with_face += frames_with_face_.take();
    report.faces_lost += faces_lost_.take();
    return true;
  }

 private:
  static constexpr uint64_t kLongestGapNs = 2'000'000'000;
  static constexpr float kConfidenceSteps = 1 << 16;

  Histogram frame_, detection_, alignment_;
  Counter gap_count_, gap_ns_, faces_, frames_with_face_, faces_lost_, confidence_;
  uint64_t last_began_ns_ = 0;
};

}  // namespace scr
