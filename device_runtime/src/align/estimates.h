#pragma once

#include <algorithm>
#include <vector>

#include "model/model.h"

namespace scr {

constexpr float kLargestExponent = 20;

// exp(x) as (1 + x / 1024)^1024, within 1% for |x| under 4.5. libm's differs between systems.
inline float exponential(float x) {
  float power = 1 + std::min(std::max(x, -kLargestExponent), kLargestExponent) / 1024;
#pragma GCC unroll 10
  for (int i = 0; i < 10; ++i) power *= power;
  return power;
}

inline float probability(float logit) { return 1 / (1 + exponential(-logit)); }

// What the heads say of a fit. Lengths are in image pixels. What the model lacks is empty.
struct Estimates {
  explicit Estimates(const Model& model)
      : expected_errors(model.point_count()),
        depths(model.has(Head::kDepths) ? model.point_count() : 0),
        visibility(model.has(Head::kVisibility) ? model.point_count() : 0),
        measures(model.has(Head::kMeasures) ? model.scheme.measures.size() : 0) {}

  float confidence() const { return probability(confidence_logit); }
  // That there is a face here at all, though a mask or the frame's edge may spoil its fit.
  float presence() const { return probability(presence_logit); }

  float confidence_logit = 0, presence_logit = 0;
  std::vector<float> expected_errors, depths, visibility, measures;
};

}  // namespace scr
