#include "image/resampler.h"

namespace scr {
namespace {

// Enough for any canvas at any angle, with up to 2 patch pixels for each of its own; and for the
// wide first canvas of a face that is 256 pixels across.
size_t patch_capacity(int longest_side) {
  return std::max<size_t>(320 << 10, 10 * longest_side * longest_side);
}

Placement shrunk(const Similarity& canvas_to_image, Shrinking shrinking) {
  const int pixel = shrinking.pixel();
  return {static_cast<double>(canvas_to_image.a) / pixel,
          static_cast<double>(canvas_to_image.b) / pixel,
          (canvas_to_image.shift.x - (pixel - 1) / 2.0) / pixel,
          (canvas_to_image.shift.y - (shrinking.row(0) + shrinking.row(shrinking.rows - 1)) / 2.0) /
              pixel};
}

double step_of(const Placement& at) { return std::sqrt(at.a * at.a + at.b * at.b); }

// The pixels that the warp gives any weight.
Region footprint(const Placement& at, Shrinking shrinking, const Plane& canvas) {
  const auto span = [&](double origin, double across, double down, double reach) {
    const double right = across * (canvas.width - 1), bottom = down * (canvas.height - 1);
    return std::pair(
        static_cast<int>(std::floor(origin + std::min(right, 0.0) + std::min(bottom, 0.0) - reach)),
        static_cast<int>(
            std::floor(origin + std::max(right, 0.0) + std::max(bottom, 0.0) + reach)));
  };
  const double major = std::max(std::fabs(at.a), std::fabs(at.b)),
               minor = std::min(std::fabs(at.a), std::fabs(at.b));
  const double along_a_row = major + minor * minor / major;
  const auto [left, right] = span(at.x, at.a, -at.b, 2.1 * along_a_row + minor + 2.5);
  const auto [top, bottom] = span(at.y, at.b, at.a, 2 * major + 2);
  // The warp's own halvings then pair the same pixels, whichever patch holds them.
  const int aligned_left = left & -(1 << kMaxWarpHalvings);
  return {shrinking, aligned_left, top, right + 1 - aligned_left, bottom + 1 - top};
}

// The warp also reads, and gives no weight to, this much memory before and after a patch.
size_t guard_bytes(const Region& region) {
  constexpr int kRows = 2 * static_cast<int>(kMaxWarpStep) + 8;
  return kRows * static_cast<size_t>(round_up(region.width, 32) + 32) + 1024;
}

}  // namespace

Resampler::Resampler(int longest_side, const Kernels& kernels)
    : kernels_(kernels),
      capacity_(patch_capacity(longest_side)),
      memory_(capacity_),
      line_(2 * kLineBytes),
      scratch_(longest_side) {}

void Resampler::draw(const Frame& frame, Pixels pixels, const Similarity& canvas_to_image,
                     Detail detail, const Plane& canvas) {
  Shrinking shrinking{0, detail.rows};
  while (static_cast<float>(2 * shrinking.pixel()) <= detail.coarsest_pixel) ++shrinking.halvings;
  for (;; ++shrinking.halvings) {
    const Placement at = shrunk(canvas_to_image, shrinking);
    if (step_of(at) > kMaxWarpStep) continue;
    const Region needed = footprint(at, shrinking, canvas);
    const int stride = round_up(needed.width, 32) + 32;
    if (static_cast<size_t>(stride) * needed.height + 2 * guard_bytes(needed) > capacity_) continue;

    if (pixels == Pixels::kNew || !region_.contains(needed)) {
      region_ = needed;
      patch_.data = memory_.data() + guard_bytes(needed);
      patch_.width = needed.width;
      patch_.height = needed.height;
      patch_.stride = stride;
      // A region that lies outside the frame repeats the nearest shrunken pixel.
      const double pixel = shrinking.pixel();
      frame.will_read(std::min(needed.left * pixel, frame.width - pixel),
                      std::min(needed.top * pixel, frame.height - pixel),
                      std::max(needed.left + needed.width, 1) * pixel,
                      std::max(needed.top + needed.height, 1) * pixel);
      kernels_.copy_as_grey(frame, region_, line_.data(), patch_);
    }
    return kernels_.warp(patch_, {at.a, at.b, at.x - region_.left, at.y - region_.top}, scratch_,
                         canvas);
  }
}

}  // namespace scr
