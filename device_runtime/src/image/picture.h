#pragma once

#include "geometry.h"
#include "image/pixels.h"
#include "scralign.h"

namespace scr {

// A caller's image, checked, and which way up its scene is.
// A mirror image is read bottom row first. That undoes the mirroring, and leaves only a rotation.
class Picture {
 public:
  explicit Picture(const scr_image& image);

  const Frame& frame() const { return frame_; }
  int upright_width() const { return is_sideways() ? frame_.height : frame_.width; }
  int upright_height() const { return is_sideways() ? frame_.width : frame_.height; }
  const Similarity& upright_to_frame() const { return upright_to_frame_; }

  // Between the frame's coordinates and the caller's, in either direction.
  Point exchange(Point p) const {
    return is_flipped_ ? Point{p.x, static_cast<float>(frame_.height - 1) - p.y} : p;
  }

  bool shows(Point p) const {
    return (p.x >= -0.5f) & (p.y >= -0.5f) & (p.x <= static_cast<float>(frame_.width) - 0.5f) &
           (p.y <= static_cast<float>(frame_.height) - 0.5f);
  }

  // From the box frame to the frame, for a caller's box. An oblong counts as a square of its area.
  Similarity pose_of(const scr_box& box, float roll_degrees) const;
  scr_box box_of(const Similarity& pose) const;

  bool has_same_geometry(const Picture& other) const;

 private:
  bool is_sideways() const { return upright_to_frame_.a == 0; }
  void check(const scr_box& box) const;

  Frame frame_;
  bool is_flipped_;
  Similarity upright_to_frame_;
};

}  // namespace scr
