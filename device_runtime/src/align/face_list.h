#pragma once

#include <algorithm>
#include <vector>

#include "align/estimates.h"
#include "image/picture.h"

namespace scr {

// One frame's results, in the caller's coordinates, in memory that is set aside beforehand.
class FaceList {
 public:
  // The model must outlive it.
  explicit FaceList(const Model& model);

  const std::vector<scr_face>& faces() const { return faces_; }
  void clear() {
    faces_.clear();
    used_ = 0;
  }

  // `shape` is in the frame's coordinates. The list has room.
  void add(const Picture& picture, const std::vector<Point>& shape, const Estimates& estimates,
           const scr_box& box, int id = 0);

  template <typename Order>
  void sort(Order order) {
    std::sort(faces_.begin(), faces_.end(), order);
  }

 private:
  // Null for none.
  template <typename T>
  T* keep(const T* values, size_t count);

  const Scheme& scheme_;
  Buffer memory_;
  size_t used_ = 0;
  std::vector<scr_face> faces_;
};

}  // namespace scr
