#include "canvas.h"

namespace scr {

Canvas::Canvas(int longest_side, const Kernels& kernels, Feature feature, const uint8_t* sign_table)
    : kernels_(kernels), feature_(feature), sign_table_(sign_table), scratch_(longest_side) {
  for (int level = 0; level < kLevels; ++level) {
    const int side = longest_side >> level;
    levels_[level].plane_memory = Buffer(Plane::bytes(side, side));
    levels_[level].map_memory = Buffer(GradientMap::bytes(side, side));
  }
}

void Canvas::draw(const Frame& frame, const Similarity& canvas_to_image, int width, int height) {
  for (int index = 0; index < kLevels; ++index) {
    Level& level = levels_[index];
    level.plane = Plane(level.plane_memory.data(), width >> index, height >> index);
    level.map = GradientMap(level.map_memory.data(), level.plane);
    level.has_plane = level.has_map = false;
  }
  kernels_.warp(frame, canvas_to_image, scratch_, levels_[0].plane);
}

const Plane& Canvas::plane(int index) {
  Level& level = levels_[index];
  if (!std::exchange(level.has_plane, true)) {
    if (index > 0) kernels_.halve(plane(index - 1), level.plane);
    level.plane.extend_edges();
  }
  return level.plane;
}

const GradientMap& Canvas::map(int index) {
  Level& level = levels_[index];
  if (!std::exchange(level.has_map, true)) kernels_.map_gradients(plane(index), level.map);
  return level.map;
}

void Canvas::describe(Point point, int level, uint8_t* descriptor) {
  constexpr float kShrink[kLevels] = {1, 0.5f, 0.25f};
  const Point at{(point.x + 0.5f) * kShrink[level] - 0.5f,
                 (point.y + 0.5f) * kShrink[level] - 0.5f};
  switch (feature_) {
    case Feature::kGradient:
      return kernels_.describe_gradients(map(level), at, descriptor);
    case Feature::kSift:
      return kernels_.describe_sift(plane(level), at, descriptor);
    case Feature::kBasift:
      uint8_t bins[kBasiftSide * kBasiftSide];
      kernels_.bin_orientations(plane(level), at, bins);
      return kernels_.describe_basift(bins, sign_table_, descriptor);
  }
}

}  // namespace scr
