// The default feature: BASIFT's three comparisons, made soft by saturating arithmetic, pooled once
// for the whole canvas so that a descriptor is only a few loads.

constexpr int kOrientations = 8;
// Cells of one orientation in one row, with a vector of room on each side.
constexpr int kPlaneRow = kMaxCanvasSide / 2 + 32;
struct alignas(32) CellRow {
  int16_t cells[kOrientations][kPlaneRow];
  int16_t* plane(int orientation) { return cells[orientation] + 16; }
};

// Splits each gradient between its nearest axis and its nearest diagonal.
inline void vote(const uint8_t* pixels, int stride, U8 (&votes)[kOrientations]) {
  const U8 left = load(pixels - 1), right = load(pixels + 1);
  const U8 above = load(pixels - stride), below = load(pixels + stride);
  const U8 east = excess(right, left), west = excess(left, right);
  const U8 south = excess(below, above), north = excess(above, below);
  const U8 horizontal = add(east, west), vertical = add(south, north);
  votes[0] = excess(east, vertical);
  votes[1] = min(east, north);
  votes[2] = excess(north, horizontal);
  votes[3] = min(west, north);
  votes[4] = excess(west, vertical);
  votes[5] = min(west, south);
  votes[6] = excess(south, horizontal);
  votes[7] = min(east, south);
}

inline void sum_cells(const Plane plane, int row, CellRow& sums) {
  for (int x = 0; x < plane.width; x += 32) {
    U8 upper[kOrientations], lower[kOrientations];
    vote(plane.row(2 * row) + x, plane.stride, upper);
    vote(plane.row(2 * row + 1) + x, plane.stride, lower);
#pragma GCC unroll 8
    for (int o = 0; o < kOrientations; ++o) {
      store(add(weigh_pairs(upper[o], 1, 1), weigh_pairs(lower[o], 1, 1)), sums.plane(o) + x / 2);
    }
  }
  // Past the canvas the votes are of stale pixels.
  for (int o = 0; o < kOrientations; ++o) sums.plane(o)[-1] = sums.plane(o)[plane.width / 2] = 0;
}

inline I16 smooth(I16 before, I16 centre, I16 after) {
  return add(add(before, after), add(centre, centre));
}

// Within 6% of 2 * sqrt(x) for x above 16: the lowest of the curve's tangents of slope 2^-Bits.
template <int Bits = 6>
inline I16 twice_root(I16 x) {
  if constexpr (Bits == 1) {
    return x;
  } else {
    return min(twice_root<Bits - 1>(x), add(shift_right<Bits>(x), splat(int16_t{1 << Bits})));
  }
}

inline void smooth_across(CellRow& sums, int columns, CellRow& out) {
  for (int x = 0; x < columns; x += 16) {
#pragma GCC unroll 8
    for (int o = 0; o < kOrientations; ++o) {
      const int16_t* cells = sums.plane(o) + x;
      store(smooth(load(cells - 1), load(cells), load(cells + 1)), out.plane(o) + x);
    }
  }
}

inline void write_cells(CellRow& above, CellRow& centre, CellRow& below, int columns,
                        uint8_t* out) {
  for (int x = 0; x < columns; x += 16) {
    I16 roots[kOrientations];
#pragma GCC unroll 8
    for (int o = 0; o < kOrientations; ++o) {
      roots[o] = twice_root(
          smooth(load(above.plane(o) + x), load(centre.plane(o) + x), load(below.plane(o) + x)));
    }
    U8 cells[4];
    for (int i = 0; i < 4; ++i) cells[i] = narrow_halves(roots[2 * i], roots[2 * i + 1]);
    transpose_halves<3>(cells);
    uint8_t* const to = out + x * GradientMap::kCellBytes;
    for (int i = 0; i < 4; ++i) store_halves(cells[i], to + 16 * i, to + 64 + 16 * i);
  }
}

inline void clear_cells(CellRow& row, int columns) {
  for (int o = 0; o < kOrientations; ++o) {
    for (int x = 0; x < columns; x += 16) store(splat(int16_t{0}), row.plane(o) + x);
  }
}

void map_gradients(const Plane& plane, const GradientMap& target) {
  constexpr int kBorder = GradientMap::kBorder;
  const GradientMap map = target;
  std::memset(map.cell(-kBorder, -kBorder), 0, kBorder * map.stride);
  std::memset(map.cell(-kBorder, map.rows), 0, kBorder * map.stride);

  // Smoothing runs a row behind summing, so that its shifted loads find the stores retired.
  CellRow sums[2], smoothed[3];
  clear_cells(smoothed[2], map.columns);
  sum_cells(plane, 0, sums[0]);
  for (int row = 0; row <= map.rows; ++row) {
    if (row + 1 < map.rows) sum_cells(plane, row + 1, sums[(row + 1) % 2]);
    if (row < map.rows) {
      smooth_across(sums[row % 2], map.columns, smoothed[row % 3]);
    } else {
      clear_cells(smoothed[row % 3], map.columns);
    }
    if (row == 0) continue;
    write_cells(smoothed[(row + 1) % 3], smoothed[(row + 2) % 3], smoothed[row % 3], map.columns,
                map.cell(0, row - 1));
    store(splat(uint8_t{0}), map.cell(-kBorder, row - 1));
    store(splat(uint8_t{0}), map.cell(map.columns, row - 1));
  }
}

// The position of a descriptor's first cell on one axis, in eighths of a cell.
inline int first_cell_eighths(float pixel, int cells) {
  const float eighths = std::clamp(pixel * 4 + 6.5f, 0.0f, static_cast<float>(cells * 8 + 7));
  return static_cast<int>(eighths) - 8 * GradientMap::kBorder;
}

// 4x4 cells, 4 pixels apart, scaled to a fixed length. They are interpolated, not snapped to the
// grid, so a stage's answer changes smoothly with its input.
void describe_gradients(const GradientMap& map, Point point, uint8_t* descriptor) {
  constexpr float kLength = 400;
  // Keeps the noise of a flat patch from being scaled up to full length.
  constexpr int32_t kNoiseFloor = 400 * 400;

  const int x = first_cell_eighths(point.x, map.columns), y = first_cell_eighths(point.y, map.rows);
  const int right = x & 7, left = 8 - right, down = y & 7, up = 8 - down;
  const uint8_t* const corner = map.cell(x >> 3, y >> 3);
  I16 cells[8];
  I32 squares = splat(int32_t{0});
#pragma GCC unroll 8
  for (int i = 0; i < 8; ++i) {
    const uint8_t* from = corner + i / 2 * 2 * map.stride + i % 2 * 32;
    const U8 upper = load(from), lower = load(from + map.stride);
    cells[i] = add(weigh_pairs(zip_low(upper, lower), left * up, left * down),
                   weigh_pairs(zip_high(upper, lower), right * up, right * down));
    // Unshifted, 128 squares of up to 255 * 64 would overflow.
    squares = add(squares, square_pairs(shift_right<3>(cells[i])));
  }
  const float length = 8 * std::sqrt(static_cast<float>(sum_lanes(squares) + kNoiseFloor));
  const I16 gain = splat(static_cast<int16_t>(kLength * 32768 / length));
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    const U8 bytes = narrow(scale_down(cells[2 * i], gain), scale_down(cells[2 * i + 1], gain));
    store(min(bytes, splat(uint8_t{kMaxActivation})), descriptor + 32 * i);
  }
}
