#pragma once

#include <vector>

#include "geometry.h"

namespace scr {

// The One Euro filter of Casiez, Roussel and Vogel, for each point: a low-pass whose cut-off rises
// with the point's speed, so that a still face is steady and a moving one does not lag.
class ShapeSmoother {
 public:
  explicit ShapeSmoother(size_t point_count) : shape_(point_count), velocities_(point_count) {}

  const std::vector<Point>& shape() const { return shape_; }

  void reset(const std::vector<Point>& shape) {
    shape_ = shape;
    std::fill(velocities_.begin(), velocities_.end(), Point{0, 0});
  }

  // `side` is the face's size in pixels.
  void update(const std::vector<Point>& shape, float side, float seconds) {
    const float velocity_share = share(kVelocityCutoff, seconds);
    for (size_t i = 0; i < shape.size(); ++i) {
      const Point gap{shape[i].x - shape_[i].x, shape[i].y - shape_[i].y};
      Point& velocity = velocities_[i];
      velocity.x += velocity_share * (gap.x / (side * seconds) - velocity.x);
      velocity.y += velocity_share * (gap.y / (side * seconds) - velocity.y);
      const float speed = std::fmax(0.0f, distance(velocity, {0, 0}) - kNoiseSpeed);
      const float taken = share(kStillCutoff + kCutoffForSpeed * speed, seconds);
      shape_[i] = {shape_[i].x + taken * gap.x, shape_[i].y + taken * gap.y};
    }
  }

 private:
  // Cut-offs in hertz; speeds in box sides a second.
  static constexpr float kStillCutoff = 1, kVelocityCutoff = 5;
  static constexpr float kNoiseSpeed = 0.06f, kCutoffForSpeed = 50;

  static float share(float cutoff, float seconds) {
    return 1 / (1 + 1 / (6.2831853f * cutoff * seconds));
  }

  std::vector<Point> shape_, velocities_;
};

}  // namespace scr
