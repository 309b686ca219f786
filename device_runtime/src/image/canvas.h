#pragma once

#include "image/resampler.h"

namespace scr {

// The upright grey copy of a face that stages look at. Its coarser levels and gradient maps are
// made when a descriptor first needs them.
class Canvas {
 public:
  // `sign_table` is for BASIFT alone.
  Canvas(int longest_side, const Kernels& kernels, Feature feature = Feature::kGradient,
         const uint8_t* sign_table = nullptr);

  // As Resampler::draw.
  void draw(const Frame& frame, Pixels pixels, const Similarity& canvas_to_image, Detail detail,
            int width, int height);
  // `point` is in canvas pixels whatever the level.
  void describe(Point point, int level, uint8_t* descriptor) {
    static constexpr float kShrink[kLevels] = {1, 0.5f, 0.25f};
    const Point at{(point.x + 0.5f) * kShrink[level] - 0.5f,
                   (point.y + 0.5f) * kShrink[level] - 0.5f};
    if (feature_ != Feature::kGradient) return describe_by_sift(at, level, descriptor);
    if (!levels_[level].has_map) make_map(level);
    kernels_.describe_gradients(levels_[level].map, at, descriptor);
  }

 private:
  struct Level {
    Buffer plane_memory, map_memory;
    Plane plane;
    GradientMap map;
    bool has_plane, has_map;
  };

  const Plane& plane(int level);
  void make_map(int level);
  void describe_by_sift(Point at, int level, uint8_t* descriptor);

  const Kernels& kernels_;
  Feature feature_;
  const uint8_t* sign_table_;
  Resampler resampler_;
  Level levels_[kLevels] = {};
};

}  // namespace scr
