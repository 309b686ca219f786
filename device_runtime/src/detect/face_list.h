#pragma once

#include <algorithm>
#include <vector>

#include "image/picture.h"

namespace scr {

// One frame's results, in the caller's coordinates, in memory that is set aside beforehand.
class FaceList {
 public:
  explicit FaceList(int point_count)
      : point_count_(point_count), points_(SCR_MAX_FACES * point_count), errors_(points_.size()) {
    faces_.reserve(SCR_MAX_FACES);
  }

  const std::vector<scr_face>& faces() const { return faces_; }
  void clear() { faces_.clear(); }

  // `shape` is in the frame's coordinates. The list has room.
  void add(const Picture& picture, const std::vector<Point>& shape,
           const std::vector<float>& expected_errors, float confidence, const scr_box& box,
           int id = 0) {
    Point* const points = &points_[faces_.size() * point_count_];
    float* const errors = &errors_[faces_.size() * point_count_];
    std::transform(shape.begin(), shape.end(), points,
                   [&](Point p) { return picture.exchange(p); });
    std::copy(expected_errors.begin(), expected_errors.end(), errors);
    faces_.push_back({sizeof(scr_face), point_count_, points, errors, confidence, box, id});
  }

  template <typename Order>
  void sort(Order order) {
    std::sort(faces_.begin(), faces_.end(), order);
  }

 private:
  int point_count_;
  std::vector<Point> points_;
  std::vector<float> errors_;
  std::vector<scr_face> faces_;
};

}  // namespace scr
