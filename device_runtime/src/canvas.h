#pragma once

#include "kernels.h"

namespace scr {

// The upright grey copy of a face that stages look at. Its coarser levels and gradient maps are
// made when a descriptor first needs them.
class Canvas {
 public:
  // Sized for every view of the model, which must outlive it.
  Canvas(const Model& model, const Kernels& kernels);

  void draw(const Frame& frame, const Similarity& canvas_to_image, const View& view);
  // `point` is in canvas pixels whatever the level.
  void describe(Point point, int level, uint8_t* descriptor);
  const Plane& plane(int level);

 private:
  struct Level {
    Buffer plane_memory, map_memory;
    Plane plane;
    GradientMap map;
    bool has_plane, has_map;
  };

  const GradientMap& map(int level);

  const Model& model_;
  const Kernels& kernels_;
  WarpScratch scratch_;
  Level levels_[kLevels] = {};
};

}  // namespace scr
