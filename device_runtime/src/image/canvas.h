#pragma once

#include "image/resampler.h"

namespace scr {

// The upright grey copy of a face that stages look at. Its coarser levels and the rows of its
// gradient maps are made when a descriptor first needs them.
class Canvas {
 public:
  // `sign_table` is for BASIFT alone.
  Canvas(int longest_side, const Kernels& kernels, Feature feature = Feature::kGradient,
         const uint8_t* sign_table = nullptr);

  // As Resampler::draw.
  void draw(const Frame& frame, Pixels pixels, const Similarity& canvas_to_image, Detail detail,
            int width, int height);
  // Points are in canvas pixels whatever the level, and are overwritten.
  void describe(Point* points, int count, int level, uint8_t* descriptors);
  // Maps the whole canvas at once, for `describe_gradients` at many points.
  const GradientMap& whole_map() {
    extend_map(0, -HUGE_VALF, HUGE_VALF);
    return levels_[0].map;
  }

 private:
  struct Level {
    Buffer plane_memory, map_memory;
    Plane plane;
    GradientMap map;
    bool has_plane;
    int first_row, end_row;  // of the map, that have been filled
  };

  const Plane& plane(int level);
  void extend_map(int level, float top, float bottom);
  void describe_by_sift(Point at, int level, uint8_t* descriptor);

  const Kernels& kernels_;
  Feature feature_;
  const uint8_t* sign_table_;
  Resampler resampler_;
  Level levels_[kLevels] = {};
};

}  // namespace scr
