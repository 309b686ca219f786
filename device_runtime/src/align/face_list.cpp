#include "align/face_list.h"

#include <limits>

#include "align/head_pose.h"

namespace scr {
namespace {

// A point's place, expected error, depth and visibility.
constexpr size_t kPointBytes = sizeof(Point) + 3 * sizeof(float);

bool is_hidden(const scr_part& part, const float* visibility) {
  float seen = 0;
  for (int i = 0; i < part.point_count; ++i) seen += visibility[part.points[i]];
  return 2 * seen < static_cast<float>(part.point_count);
}

}  // namespace

FaceList::FaceList(const Model& model)
    : scheme_(model.scheme),
      memory_(SCR_MAX_FACES * (model.point_count() * kPointBytes +
                               scheme_.measures.size() * sizeof(float) + sizeof(scr_pose))) {
  faces_.reserve(SCR_MAX_FACES);
}

template <typename T>
T* FaceList::keep(const T* values, size_t count) {
  if (!count) return nullptr;
  T* const kept = reinterpret_cast<T*>(memory_.data() + used_);
  used_ += count * sizeof(T);
  std::copy_n(values, count, kept);
  return kept;
}

void FaceList::add(const Picture& picture, const std::vector<Point>& shape,
                   const Estimates& estimates, const scr_box& box, int id) {
  const auto keep_all = [&](const auto& values) { return keep(values.data(), values.size()); };
  Point* const points = keep_all(shape);
  for (size_t i = 0; i < shape.size(); ++i) points[i] = picture.exchange(points[i]);
  float* const visibility = keep_all(estimates.visibility);
  float* const measures = keep_all(estimates.measures);
  if (visibility) {
    for (size_t i = 0; i < shape.size(); ++i)
      visibility[i] = picture.shows(shape[i]) ? visibility[i] : 0;
    for (size_t i = 0; i < estimates.measures.size(); ++i) {
      if (is_hidden(scheme_.measures[i], visibility))
        measures[i] = std::numeric_limits<float>::quiet_NaN();
    }
  }
  const float* const depths = keep_all(estimates.depths);
  const scr_pose* pose = nullptr;
  if (depths && !scheme_.pose_weights.empty()) {
    const scr_pose fit =
        fit_pose(scheme_.pose_weights, shape.data(), depths, picture.upright_to_frame().inverse());
    pose = keep(&fit, 1);
  }
  faces_.push_back({sizeof(scr_face), static_cast<int32_t>(shape.size()), points,
                    keep_all(estimates.expected_errors), estimates.confidence(), box, id, depths,
                    visibility, pose, measures, static_cast<int32_t>(estimates.measures.size())});
}

}  // namespace scr
