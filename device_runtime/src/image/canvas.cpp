#include "image/canvas.h"

namespace scr {

Canvas::Canvas(int longest_side, const Kernels& kernels, Feature feature, const uint8_t* sign_table)
    : kernels_(kernels),
      feature_(feature),
      sign_table_(sign_table),
      resampler_(longest_side, kernels) {
  for (int level = 0; level < kLevels; ++level) {
    const int side = longest_side >> level;
    levels_[level].plane_memory = Buffer(Plane::bytes(side, side));
    levels_[level].map_memory = Buffer(GradientMap::bytes(side, side));
  }
}

void Canvas::draw(const Frame& frame, Pixels pixels, const Similarity& canvas_to_image,
                  Detail detail, int width, int height) {
  for (int index = 0; index < kLevels; ++index) {
    Level& level = levels_[index];
    level.plane = Plane(level.plane_memory.data(), width >> index, height >> index);
    level.map = GradientMap(level.map_memory.data(), level.plane);
    level.has_plane = level.has_map = false;
  }
  resampler_.draw(frame, pixels, canvas_to_image, detail, levels_[0].plane);
}

const Plane& Canvas::plane(int index) {
  Level& level = levels_[index];
  if (!std::exchange(level.has_plane, true)) {
    if (index > 0) kernels_.halve(plane(index - 1), level.plane);
    level.plane.extend_edges();
  }
  return level.plane;
}

void Canvas::make_map(int index) {
  kernels_.map_gradients(plane(index), levels_[index].map);
  levels_[index].has_map = true;
}

void Canvas::describe_by_sift(Point at, int level, uint8_t* descriptor) {
  if (feature_ == Feature::kSift) return kernels_.describe_sift(plane(level), at, descriptor);
  uint8_t bins[kBasiftSide * kBasiftSide];
  kernels_.bin_orientations(plane(level), at, bins);
  kernels_.describe_basift(bins, sign_table_, descriptor);
}

}  // namespace scr
