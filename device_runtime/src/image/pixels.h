#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "buffer.h"
#include "geometry.h"

#ifdef __wasm__
// JavaScript leaves an image where it is, and copies a rectangle of it into place when asked.
extern "C" __attribute__((import_module("env"), import_name("scr_fetch_pixels"))) void
scr_fetch_pixels(const uint8_t* corner, int row_bytes, int rows, ptrdiff_t stride);
#endif

namespace scr {

// A caller's image.
struct Frame {
  const uint8_t* data;
  int width, height;
  ptrdiff_t stride;
  int pixel_bytes = 1;  // of two, the first is the luma
  // The luma weight of each byte of a colour pixel, in 128ths, the first byte's lowest.
  uint32_t luma_weights = 0;
  // Zero where pixels are packed.
  ptrdiff_t pixel_stride = 0, channel_stride = 0;

  ptrdiff_t pixel_step() const { return pixel_stride ? pixel_stride : pixel_bytes; }

  // Must come before any reading of pixels. The bounds are inclusive, and may lie outside.
#ifdef __wasm__
  void will_read(double left, double top, double right, double bottom) const {
    const auto within = [](double at, int size) {
      return static_cast<int>(std::clamp<double>(at, 0, size - 1));
    };
    const int x = within(left, width), columns = within(right, width) + 1 - x;
    const int y = within(top, height), rows = within(bottom, height) + 1 - y;
    const uint8_t* const corner =
        data + (stride < 0 ? y + rows - 1 : y) * stride + x * pixel_step();
    const bool is_packed =
        pixel_step() == pixel_bytes && (channel_stride == 0 || channel_stride == 1);
    for (int c = 0; c < (is_packed ? 1 : pixel_bytes); ++c) {
      scr_fetch_pixels(corner + c * channel_stride,
                       (columns - 1) * pixel_step() + (is_packed ? pixel_bytes : 1), rows,
                       std::abs(stride));
    }
  }
#else
  void will_read(double, double, double, double) const {}
#endif
};

// Grey pixels of ours. Kernels may read and write whole vectors past the width, and rows up to
// the next multiple of 32, so memory for it comes from `bytes`.
struct Plane {
  static constexpr int kMargin = 32;

  uint8_t* data;
  int width, height, stride;

  Plane() = default;
  Plane(uint8_t* memory, int columns, int rows)
      : data(memory + stride_for(columns) + kMargin),
        width(columns),
        height(rows),
        stride(stride_for(columns)) {}

  static constexpr int stride_for(int width) { return round_up(width, 32) + 2 * kMargin; }
  static constexpr size_t bytes(int width, int height) {
    return static_cast<size_t>(stride_for(width)) * static_cast<size_t>(round_up(height, 32) + 3);
  }

  uint8_t* row(int y) const { return data + static_cast<ptrdiff_t>(y) * stride; }

  // The top-left pixel of the square nearest to being centred on `point` that fits inside.
  const uint8_t* window(Point point, int side) const {
    const auto first = [side](float centre, int size) {
      const float corner = centre - static_cast<float>(side - 2) / 2;
      return static_cast<int>(std::clamp(corner, 0.0f, static_cast<float>(size - side)));
    };
    return row(first(point.y, height)) + first(point.x, width);
  }

  // Repeats the edge one pixel outward, for gradients to read.
  void extend_edges() const {
    std::memcpy(row(-1), row(0), width);
    std::memcpy(row(height), row(height - 1), width);
    // Copies, since a store of a byte might change the members.
    const ptrdiff_t last = width - 1, step = stride;
    for (uint8_t *pixels = data, *const end = row(height); pixels != end; pixels += step) {
      pixels[-1] = pixels[0];
      pixels[last + 1] = pixels[last];
    }
  }
};

}  // namespace scr
