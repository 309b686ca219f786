#pragma once

#include "kernels/kernels.h"

namespace scr {

// Whether a frame holds the very pixels that it held at the last draw.
enum class Pixels { kNew, kAsBefore };

// How much of a frame's detail is read.
struct Detail {
  float coarsest_pixel;  // of the patch, in the frame's pixels, if there is room for so many
  int rows;              // as in Shrinking
};

// Draws canvases from a frame by way of a patch: a grey copy of the part that a canvas covers.
// The frame is then read once for all of a face's canvases, and only the copy has to deal with
// formats and edges.
class Resampler {
 public:
  Resampler(int longest_side, const Kernels& kernels);

  // Low-pass filters as it shrinks, and repeats the frame's edge outward.
  void draw(const Frame& frame, Pixels pixels, const Similarity& canvas_to_image, Detail detail,
            const Plane& canvas);

 private:
  const Kernels& kernels_;
  size_t capacity_;
  Buffer memory_, line_;
  WarpScratch scratch_;
  Region region_{};
  Plane patch_{};
};

}  // namespace scr
