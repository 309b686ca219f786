// The default feature: BASIFT's three comparisons, made soft by saturating arithmetic, pooled once
// for the whole canvas so that a descriptor is only a few loads.

constexpr int kOrientations = 8;

// Votes, summed over a few rows of each pair among a vector's columns.
using ColumnSums = I16[kOrientations];

// Splits each gradient between its nearest axis and its nearest diagonal.
SCR_INLINE inline void vote(const uint8_t* pixels, ptrdiff_t stride, U8 (&votes)[kOrientations]) {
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

// Of two rows.
SCR_INLINE inline void sum_votes(const uint8_t* pixels, ptrdiff_t stride, ColumnSums& sums) {
  U8 upper[kOrientations], lower[kOrientations];
  vote(pixels, stride, upper);
  vote(pixels + stride, stride, lower);
#pragma GCC unroll 8
  for (int o = 0; o < kOrientations; ++o) sums[o] = sum_2x2(upper[o], lower[o]);
}

// About 4 * sqrt(x) for x from 16 up, in the order of narrow_halves. The curve is the lowest of
// its tangents, and averaging with a constant makes each from the last, on whole bytes.
inline U8 square_roots(I16 a, I16 b) {
  const U8 low = narrow_halves(a, b);
  const U8 half = average(low, splat(uint8_t{16}));
  const U8 quarter = average(half, splat(uint8_t{24}));
  const U8 eighth = average(quarter, splat(uint8_t{48}));
  // What lies past 255, in eighths.
  const U8 high = excess(narrow_halves<3>(a, b), splat(uint8_t{31}));
  return add(min(min(low, half), min(quarter, eighth)),
             min(high, average(high, splat(uint8_t{32}))));
}

SCR_INLINE inline void write_cells(const ColumnSums& sums, uint8_t* out) {
  U8 cells[4];
#pragma GCC unroll 4
  for (int o = 0; o < kOrientations; o += 2) cells[o / 2] = square_roots(sums[o], sums[o + 1]);
  transpose_halves<3>(cells);
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) store_halves(cells[i], out + 16 * i, out + 64 + 16 * i);
}

void map_gradients(const Plane& source, const GradientMap& target, int first_row, int end_row) {
  constexpr int kBorder = GradientMap::kBorder, kCellBytes = GradientMap::kCellBytes;
  const Plane plane = source;
  const GradientMap map = target;
  if (first_row < 0) std::memset(map.cell(-kBorder, first_row), 0, -first_row * map.stride);
  if (end_row > map.rows)
    std::memset(map.cell(-kBorder, map.rows), 0, (end_row - map.rows) * map.stride);
  first_row = std::clamp(first_row, 0, map.rows);
  end_row = std::min(end_row, map.rows);

  const ptrdiff_t strips = round_up(plane.width, kVectorBytes) / kVectorBytes;
  ColumnSums above[kMaxCanvasSide / kVectorBytes];
  for (ptrdiff_t i = 0; i < strips; ++i)
    sum_votes(plane.row(2 * first_row) + kVectorBytes * i, plane.stride, above[i]);
  // From right to left, so that a strip's neighbour is at hand. A row's last sums make no cell.
  ColumnSums next = {};
  for (int row = first_row; row < end_row; ++row) {
    for (ptrdiff_t i = strips - 1; i >= 0; --i) {
      ColumnSums sums;
      sum_votes(plane.row(2 * row + 2) + kVectorBytes * i, plane.stride, sums);
#pragma GCC unroll 8
      for (int o = 0; o < kOrientations; ++o) {
        const I16 both = add(sums[o], std::exchange(above[i][o], sums[o]));
        sums[o] = add(both, advance_by_one(both, std::exchange(next[o], both)));
      }
      write_cells(sums, map.cell(0, row) + kVectorBytes / 2 * kCellBytes * i);
    }
    std::memset(map.cell(-kBorder, row), 0, kBorder * kCellBytes);
    std::memset(map.cell(map.columns, row), 0, kBorder * kCellBytes);
  }
}

// 4x4 cells, 4 pixels apart, scaled to a fixed length. They are interpolated, not snapped to the
// grid, so a stage's answer changes smoothly with its input.
SCR_INLINE inline void describe_at(const GradientMap& map, Point point, uint8_t* descriptor) {
  constexpr float kLength = 400;
  // Keeps the noise of a flat patch from being scaled up to full length.
  constexpr int32_t kNoiseFloor = 400 * 400;

  const int x = GradientMap::first_cell_eighths(point.x, map.columns),
            y = GradientMap::first_cell_eighths(point.y, map.rows);
  const int right = x & 7, left = 8 - right, down = y & 7, up = 8 - down;
  const uint8_t* row = map.cell(x >> 3, y >> 3);
  const ptrdiff_t stride = map.stride;
  const int weights[] = {left * up, left * down, right * up, right * down};
  constexpr int kInARow = 64 / kVectorBytes;
  I16 cells[4 * kInARow];
  I32 squares = splat(int32_t{0});
#pragma GCC unroll 4
  for (int first = 0; first < 4 * kInARow; first += kInARow) {
    U8 pixels[2][kInARow];
#pragma GCC unroll 2
    for (auto& vectors : pixels) {
#pragma GCC unroll 4
      for (int i = 0; i < kInARow; ++i) vectors[i] = load(row + i * kVectorBytes);
      row += stride;
      // Or GCC works out every address from the first.
      asm("" : "+r"(row));
    }
#pragma GCC unroll 4
    for (int i = 0; i < kInARow; ++i) {
      cells[first + i] = weigh_corners(pixels[0][i], pixels[1][i], weights);
      // Unshifted, 128 squares of up to 255 * 64 would overflow.
      squares = add_squares(squares, shift_right<3>(cells[first + i]));
    }
  }
  const float length = 8 * std::sqrt(static_cast<float>(sum_lanes(squares) + kNoiseFloor));
  const I16 gain = splat(static_cast<int16_t>(kLength * 32768 / length));
#pragma GCC unroll 8
  for (int i = 0; i < 2 * kInARow; ++i) {
    const U8 bytes = narrow(scale_down(cells[2 * i], gain), scale_down(cells[2 * i + 1], gain));
    store(min(bytes, splat(uint8_t{kMaxActivation})), descriptor + kVectorBytes * i);
  }
}

void describe_gradients(const GradientMap& source, const Point* points, int count,
                        uint8_t* descriptors) {
  const GradientMap map = source;
  for (ptrdiff_t i = 0; i < count; ++i)
    describe_at(map, points[i], descriptors + i * kDescriptorBytes);
}
