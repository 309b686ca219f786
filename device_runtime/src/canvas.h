#pragma once

#include "kernels.h"

namespace scr {

// The upright grey copy of a face that stages look at. Its coarser levels and gradient maps are
// made when a descriptor first needs them.
class Canvas {
 public:
  // `sign_table` is for BASIFT alone.
  Canvas(int longest_side, const Kernels& kernels, Feature feature = Feature::kGradient,
         const uint8_t* sign_table = nullptr);

  void draw(const Frame& frame, const Similarity& canvas_to_image, int width, int height);
  // `point` is in canvas pixels whatever the level.
  void describe(Point point, int level, uint8_t* descriptor);

 private:
  struct Level {
    Buffer plane_memory, map_memory;
    Plane plane;
    GradientMap map;
    bool has_plane, has_map;
  };

  const Plane& plane(int level);
  const GradientMap& map(int level);

  const Kernels& kernels_;
  Feature feature_;
  const uint8_t* sign_table_;
  WarpScratch scratch_;
  Level levels_[kLevels] = {};
};

}  // namespace scr
