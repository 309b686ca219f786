#pragma once

#include <vector>

#include "geometry.h"

namespace scr {

// The rotation that brings the model's neutral shape nearest to these points. `weights` is
// Scheme::pose_weights, and `to_upright` turns the points' frame into the upright scene's.
scr_pose fit_pose(const std::vector<float>& weights, const Point* points, const float* depths,
                  const Similarity& to_upright);

}  // namespace scr
