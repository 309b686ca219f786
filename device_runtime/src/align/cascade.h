#pragma once

#include <vector>

#include "align/estimates.h"
#include "align/network.h"
#include "image/canvas.h"

namespace scr {

// Runs a model's stages, and holds all the memory that takes. The model must outlive it.
class Cascade {
 public:
  Cascade(const Model& model, const Kernels& kernels);

  void align(const Frame& frame, const Similarity& box_to_image);
  // From the current shape, through the stages from `first`, which has its own canvas, to before
  // `end`. Returns what the next call on this frame may assume of its pixels.
  Pixels run(const Frame& frame, size_t first, size_t end, Pixels pixels);

  // The steps of `align`, which training takes one at a time.
  void start(const Similarity& box_to_image);
  // Draws the canvas on which the current shape is upright. False if the shape has collapsed or
  // flown off, which only a damaged model brings about.
  bool warp_canvas(const Frame& frame, const View& view, Pixels pixels = Pixels::kNew);
  void describe(const Stage& stage);
  void regress(const Stage& stage);

  std::vector<Point>& shape() { return shape_; }  // image frame
  const Estimates& estimates() const { return estimates_; }
  // From the box frame to the image, fitted to the current shape.
  Similarity pose() const;
  const Similarity& canvas_to_image() const { return canvas_to_image_; }
  const uint8_t* activations() const { return scratch_.activations.data(); }
  // The time spent in `align` and `run` since the last call.
  uint64_t take_busy_ns() { return std::exchange(busy_ns_, 0); }

 private:
  void read_heads(const Stage& stage, const float* results);

  const Model& model_;
  const Kernels& kernels_;
  float fewest_box_pixels_;  // across a face in the patch, where the frame has them
  Canvas canvas_;
  Similarity canvas_to_image_{};
  std::vector<Point> shape_, canvas_shape_, probe_points_;
  NetworkScratch scratch_;
  Estimates estimates_;
  uint64_t busy_ns_ = 0;
};

}  // namespace scr
