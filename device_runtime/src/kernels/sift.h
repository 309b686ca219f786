// Upright SIFT at one scale: 4x4 cells of 4 pixels, in OpenCV's order and at half its magnitude.

constexpr int kSiftReach = kSiftWindow / 2;

// By a pixel's distance from the centre: SIFT's Gaussian window, exp(-d^2 / 128).
constexpr float kSiftGaussian[kSiftReach + 1] = {1.0f,      0.992218f, 0.969233f, 0.932102f,
                                                 0.882497f, 0.822578f, 0.754840f, 0.681941f,
                                                 0.606531f, 0.531096f};

// A pixel's share of a cell, along one axis.
constexpr float sift_weight(int pixel, int cell) {
  const int from_cell = pixel - (3 + 4 * cell), from_centre = pixel - kSiftReach;
  return static_cast<float>(4 - std::max(from_cell, -from_cell)) / 4 *
         kSiftGaussian[std::max(from_centre, -from_centre)];
}

// One axis of the pooling: each cell takes the 7 pixels around its centre.
inline F32 pool_cell(const F32* pixels, int cell) {
  F32 sum = splat(0.0f);
#pragma GCC unroll 7
  for (int i = 0; i < 7; ++i)
    sum = add(sum, mul(pixels[4 * cell + i], splat(sift_weight(4 * cell + i, cell))));
  return sum;
}

// atan2(y, x) in eighths of a turn, from 0 to 8, to within 0.006.
inline F32 eighths_of_a_turn(F32 x, F32 y) {
  const F32 zero = splat(0.0f), one = splat(1.0f);
  const F32 slope = div(min(abs(x), abs(y)), max(max(abs(x), abs(y)), one));
  F32 angle = mul(slope, add(one, mul(splat(0.3476f), sub(one, slope))));
  angle = if_less(abs(x), abs(y), sub(splat(2.0f), angle), angle);
  angle = if_less(x, zero, sub(splat(4.0f), angle), angle);
  return if_less(y, zero, sub(splat(8.0f), angle), angle);
}

inline void vote_sift_row(const uint8_t* pixels, int stride, F32 (&votes)[kSiftWindow]) {
  float angles[24], magnitudes[24];
  for (int x = 0; x < 24; x += 8) {
    const F32 east = sub(load_as_floats(pixels + x + 1), load_as_floats(pixels + x - 1));
    const F32 north = sub(load_as_floats(pixels + x - stride), load_as_floats(pixels + x + stride));
    store(eighths_of_a_turn(east, north), angles + x);
    store(sqrt(add(mul(east, east), mul(north, north))), magnitudes + x);
  }
  constexpr float kBins[8] = {0, 1, 2, 3, 4, 5, 6, 7};
  for (int x = 0; x < kSiftWindow; ++x) {
    // 4 at the bin's own angle, 0 opposite to it.
    const F32 nearness = abs(sub(abs(sub(splat(angles[x]), load(kBins))), splat(4.0f)));
    votes[x] = mul(max(sub(nearness, splat(3.0f)), splat(0.0f)), splat(magnitudes[x]));
  }
}

inline float sift_length(const F32 (&cells)[16]) {
  F32 squares = splat(0.0f);
  for (const F32& cell : cells) squares = add(squares, mul(cell, cell));
  float lanes[8], sum = 1e-12f;
  store(squares, lanes);
  for (const float lane : lanes) sum += lane;
  return std::sqrt(sum);
}

void describe_sift(const Plane& plane, Point point, uint8_t* descriptor) {
  const uint8_t* const corner = plane.window(point, kSiftWindow);
  F32 columns[4][kSiftWindow];
  for (int y = 0; y < kSiftWindow; ++y) {
    F32 votes[kSiftWindow];
    vote_sift_row(corner + y * plane.stride, plane.stride, votes);
#pragma GCC unroll 4
    for (int column = 0; column < 4; ++column) columns[column][y] = pool_cell(votes, column);
  }
  F32 cells[16];
#pragma GCC unroll 16
  for (int i = 0; i < 16; ++i) cells[i] = pool_cell(columns[i % 4], i / 4);

  const F32 ceiling = splat(0.2f * sift_length(cells));
  for (F32& cell : cells) cell = min(cell, ceiling);
  const F32 gain = splat(256 / sift_length(cells));
  for (F32& cell : cells)
    cell = min(add(mul(cell, gain), splat(0.5f)), splat(float{kMaxActivation}));
  for (int i = 0; i < 16; i += 2) store_as_bytes(cells[i], cells[i + 1], descriptor + 8 * i);
}
