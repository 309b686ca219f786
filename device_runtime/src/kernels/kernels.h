// The hot loops. Each is written once in kernels/, over the primitives in simd/, and compiled for
// every target by a target_*.cpp file.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "geometry.h"
#include "image/pixels.h"
#include "model/model.h"
#include "simd/target.h"

namespace scr {

// Weights of pixels are in 64ths.
constexpr int kFullWeight = 64;

// How a frame is halved in size some times. A pixel is then the mean of all its columns, but of
// only 1 or 2 of its rows, since a large image's time goes on fetching them.
struct Shrinking {
  int halvings, rows;

  int pixel() const { return 1 << halvings; }
  // From the top of a pixel.
  int row(int index) const { return pixel() * (2 * index + 1) / (2 * rows); }
};

// A rectangle of a shrunken frame. It may reach outside.
struct Region {
  Shrinking shrinking;
  int left, top, width, height;

  bool contains(const Region& other) const {
    return shrinking.halvings == other.shrinking.halvings && left <= other.left &&
           top <= other.top && left + width >= other.left + other.width &&
           top + height >= other.top + other.height;
  }
};

constexpr int kLineBytes = SCR_MAX_IMAGE_SIDE + 128;

// From a canvas to a patch, as a Similarity. In double, moving the patch's origin is exact.
struct Placement {
  double a, b, x, y;
};

// Patch pixels for each canvas pixel, and the halvings along rows that this takes at 45 degrees.
constexpr double kMaxWarpStep = 14;
constexpr int kMaxWarpHalvings = 3;

// Working memory of a warp onto any canvas whose longer side is at most `side`.
struct WarpScratch {
  // The second pass of a warp steps at most this far, in pixels of the first pass's result.
  static constexpr double kMaxStep = 2.5;

  explicit WarpScratch(int side) : first(pass_bytes(side)), second(pass_bytes(side)) {}

  static size_t pass_bytes(int side) {
    // The first pass's shear at most doubles the height.
    const int along = static_cast<int>(kMaxStep * side) + 5, across = 2 * side + 2;
    return std::max(Plane::bytes(along, across), Plane::bytes(across, along));
  }

  Buffer first, second;
};

// Eight orientation strengths for each cell of 4x4 pixels, 2 pixels apart, inside a border of
// zeros.
struct GradientMap {
  static constexpr int kBorder = 4;
  static constexpr int kCellBytes = 8;

  uint8_t* data;
  int columns, rows, stride;

  GradientMap() = default;
  GradientMap(uint8_t* memory, const Plane& canvas)
      : data(memory + kBorder * (stride_for(canvas.width) + kCellBytes)),
        columns(canvas.width / 2 - 1),
        rows(canvas.height / 2 - 1),
        stride(stride_for(canvas.width)) {}

  static constexpr int stride_for(int width) {
    return (round_up(width / 2, 16) + 2 * kBorder) * kCellBytes;
  }
  static constexpr size_t bytes(int width, int height) {
    return static_cast<size_t>(stride_for(width)) * static_cast<size_t>(height / 2 + 2 * kBorder);
  }

  // The position of a descriptor's first cell on one axis, in eighths of a cell. It is 3 cells
  // before the centre, and cell i is centred on pixel 2i + 1.5. A descriptor reads 8 from there.
  static int first_cell_eighths(float pixel, int cells) {
    const float eighths = pixel * 4 + 2.5f, last = static_cast<float>(cells * 8 + 7);
    return static_cast<int>(std::max(std::min(eighths, last), 0.0f)) - 8 * kBorder;
  }

  uint8_t* cell(int column, int row) const { return data + row * stride + column * kCellBytes; }
};

// Points are in pixels of the plane, or of the plane that the map was made from, and are finite.
// Every descriptor is kDescriptorBytes activations. Gradients read one pixel around a plane.
struct Kernels {
  const char* name;
  // Repeats the frame's edge outward. `line` has 2 * kLineBytes.
  void (*copy_as_grey)(const Frame& frame, const Region& region, uint8_t* line, const Plane& patch);
  // Checks no bounds: Resampler says what it reads.
  void (*warp)(const Plane& patch, const Placement& at, WarpScratch& scratch, const Plane& canvas);
  void (*halve)(const Plane& plane, const Plane& half);
  // Fills some of the map's rows, which may be of its border.
  void (*map_gradients)(const Plane& plane, const GradientMap& map, int first_row, int end_row);
  void (*describe_gradients)(const GradientMap& map, const Point* points, int count,
                             uint8_t* descriptors);
  void (*describe_sift)(const Plane& plane, Point point, uint8_t* descriptor);
  // SIFT's orientation bin of each pixel of the 16x16 patch.
  void (*bin_orientations)(const Plane& plane, Point point, uint8_t* bins);
  void (*describe_basift)(const uint8_t* bins, const uint8_t* sign_table, uint8_t* descriptor);
  void (*run_network)(const Network& network, uint8_t* activations, float* results);
};

// Each is empty where the processor, or the build, lacks the target.
std::optional<Kernels> portable_kernels();
std::optional<Kernels> avx2_kernels();
std::optional<Kernels> avx_vnni_kernels();
std::optional<Kernels> avx512_vnni_kernels();
std::optional<Kernels> neon_kernels();
std::optional<Kernels> neon_dot_kernels();
std::optional<Kernels> wasm_kernels();

std::optional<Kernels> with_regressor(std::optional<Kernels> base, const char* name,
                                      decltype(Kernels::run_network) run_network);

// Fastest first.
std::vector<Kernels> available_kernels();
const Kernels& chosen_kernels();

}  // namespace scr
