#pragma once

#include <vector>

#include "align/estimates.h"

namespace scr {

// The One Euro filter of Casiez, Roussel and Vogel, for each point: a low-pass whose cut-off rises
// with the point's speed, so that a still face is steady and a moving one does not lag.
class Smoother {
 public:
  explicit Smoother(const Model& model)
      : shape_(model.mean_shape), velocities_(shape_.size()), estimates_(model) {}

  const std::vector<Point>& shape() const { return shape_; }
  const Estimates& estimates() const { return estimates_; }

  void reset(const std::vector<Point>& shape, const Estimates& estimates) {
    estimates_ = estimates;
    shape_ = shape;
    std::fill(velocities_.begin(), velocities_.end(), Point{0, 0});
  }

  // `side` is the face's size in pixels.
  void update(const std::vector<Point>& shape, const Estimates& estimates, float side,
              float seconds) {
    const float velocity_share = share(kVelocityCutoff, seconds);
    for (size_t i = 0; i < shape.size(); ++i) {
      const Point gap{shape[i].x - shape_[i].x, shape[i].y - shape_[i].y};
      Point& velocity = velocities_[i];
      velocity.x += velocity_share * (gap.x / (side * seconds) - velocity.x);
      velocity.y += velocity_share * (gap.y / (side * seconds) - velocity.y);
      const float speed = std::fmax(0.0f, distance(velocity, {0, 0}) - kNoiseSpeed);
      const float taken = share(kStillCutoff + kCutoffForSpeed * speed, seconds);
      shape_[i] = {shape_[i].x + taken * gap.x, shape_[i].y + taken * gap.y};
      // At the pace of its point, so that the pose is smoothed with them.
      if (!estimates.depths.empty()) approach(estimates_.depths[i], estimates.depths[i], taken);
    }
    const float calm_share = share(kCalmCutoff, seconds);
    for (size_t i = 0; i < estimates.visibility.size(); ++i)
      approach(estimates_.visibility[i], estimates.visibility[i], calm_share);
    for (size_t i = 0; i < estimates.measures.size(); ++i) {
      const float jump = (estimates.measures[i] - estimates_.measures[i]) / kSuddenChange;
      approach(estimates_.measures[i], estimates.measures[i],
               std::fmin(1.0f, calm_share + jump * jump));
    }
    float mean_depth = 0;
    for (const float depth : estimates_.depths)
      mean_depth += depth / static_cast<float>(shape.size());
    for (float& depth : estimates_.depths) depth -= mean_depth;
    estimates_.confidence_logit = estimates.confidence_logit;
    estimates_.expected_errors = estimates.expected_errors;
  }

 private:
  // Cut-offs in hertz; speeds in box sides a second.
  static constexpr float kStillCutoff = 1, kVelocityCutoff = 5;
  static constexpr float kNoiseSpeed = 0.06f, kCutoffForSpeed = 50;
  // A measure that changes by this much in one frame, as in a blink, is not smoothed at all.
  static constexpr float kCalmCutoff = 3, kSuddenChange = 0.25f;

  static void approach(float& value, float target, float share) {
    value += share * (target - value);
  }

  static float share(float cutoff, float seconds) {
    return 1 / (1 + 1 / (6.2831853f * cutoff * seconds));
  }

  std::vector<Point> shape_, velocities_;
  Estimates estimates_;
};

}  // namespace scr
