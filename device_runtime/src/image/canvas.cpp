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
    level.has_plane = false;
    level.first_row = level.end_row = 0;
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

void Canvas::describe(Point* points, int count, int level, uint8_t* descriptors) {
  static constexpr float kShrink[kLevels] = {1, 0.5f, 0.25f};
  const float shrink = kShrink[level];
  float top = HUGE_VALF, bottom = -HUGE_VALF;
  for (Point* at = points; at != points + count; ++at) {
    *at = {(at->x + 0.5f) * shrink - 0.5f, (at->y + 0.5f) * shrink - 0.5f};
    top = std::min(top, at->y);
    bottom = std::max(bottom, at->y);
  }
  if (feature_ != Feature::kGradient) {
    for (int i = 0; i < count; ++i)
      describe_by_sift(points[i], level, descriptors + i * kDescriptorBytes);
    return;
  }
  extend_map(level, top, bottom);
  kernels_.describe_gradients(levels_[level].map, points, count, descriptors);
}

void Canvas::extend_map(int index, float top, float bottom) {
  Level& level = levels_[index];
  const int first = GradientMap::first_cell_eighths(top, level.map.rows) >> 3;
  const int end = (GradientMap::first_cell_eighths(bottom, level.map.rows) >> 3) + 8;
  if (level.first_row == level.end_row) level.first_row = level.end_row = first;
  if (first < level.first_row)
    kernels_.map_gradients(plane(index), level.map, first, std::exchange(level.first_row, first));
  if (end > level.end_row)
    kernels_.map_gradients(plane(index), level.map, std::exchange(level.end_row, end), end);
}

void Canvas::describe_by_sift(Point at, int level, uint8_t* descriptor) {
  if (feature_ == Feature::kSift) return kernels_.describe_sift(plane(level), at, descriptor);
  uint8_t bins[kBasiftSide * kBasiftSide];
  kernels_.bin_orientations(plane(level), at, bins);
  kernels_.describe_basift(bins, sign_table_, descriptor);
}

}  // namespace scr
