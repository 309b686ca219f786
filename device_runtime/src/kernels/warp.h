// A rotation and scaling as two passes that only ever blend whole rows, with a transpose between.
// Each pass rescales vertically and slides each row sideways, so every load is contiguous and the
// low-pass filter comes almost free. A pixel-by-pixel warp needs a gather for each pixel, and a
// blurred copy of the image besides.

using Fixed = int64_t;  // pixels, with 16 bits of fraction
constexpr Fixed kOnePixel = 1 << 16;
constexpr int kMaxTaps = 4;

// Rounded down, so that the place of the patch's origin changes nothing.
inline Fixed to_fixed(double pixels) { return static_cast<Fixed>(std::floor(pixels * kOnePixel)); }

inline ptrdiff_t whole_pixels(Fixed place) { return static_cast<ptrdiff_t>(place >> 16); }
inline int fraction(Fixed place) { return static_cast<int>(place & (kOnePixel - 1)); }

// Output row r is centred on y + r * y_step, and its first pixel is at x + r * x_step. The x are
// in pixels of rows that have been halved in length `halvings` times.
struct Pass {
  Fixed y, y_step, x, x_step;
  int halvings;

  // The height of its box filter.
  Fixed span() const { return std::max(kOnePixel, y_step < 0 ? -y_step : y_step); }
};

// The source rows that make one output row.
template <int Count>
struct Taps {
  const uint8_t* rows[Count];
  int weights[Count];

  SCR_INLINE Taps<Count - 1> but_the_last() const {
    Taps<Count - 1> fewer;
#pragma GCC unroll 4
    for (int i = 0; i < Count - 1; ++i) fewer.rows[i] = rows[i], fewer.weights[i] = weights[i];
    return fewer;
  }
};

// A box filter that covers fewer than Count rows, and so touches at most Count.
template <int Count>
class ExactFilter {
 public:
  explicit ExactFilter(Fixed span)
      : weight_per_pixel_(static_cast<int32_t>(kFullWeight * kOnePixel * kOnePixel / span)) {}

  SCR_INLINE Taps<Count> at(const uint8_t* column, ptrdiff_t stride, Fixed top) const {
    Taps<Count> taps;
    Fixed reach =
        Fixed{static_cast<int>(kOnePixel) - fraction(top)} * weight_per_pixel_ + (1LL << 31);
    int covered = 0;
#pragma GCC unroll 4
    for (int i = 0; i < Count; ++i, reach += kOnePixel * weight_per_pixel_) {
      const int so_far =
          i == Count - 1 ? kFullWeight : std::min(static_cast<int>(reach >> 32), kFullWeight);
      taps.weights[i] = so_far - std::exchange(covered, so_far);
      taps.rows[i] = i ? taps.rows[i - 1] + stride : column + whole_pixels(top) * stride;
    }
    return taps;
  }

 private:
  int32_t weight_per_pixel_;
};

// A taller box is sampled, so that time stays bounded.
class SampledFilter {
 public:
  explicit SampledFilter(Fixed span) : span_(span) {}

  SCR_INLINE Taps<kMaxTaps> at(const uint8_t* column, ptrdiff_t stride, Fixed top) const {
    Taps<kMaxTaps> taps;
#pragma GCC unroll 4
    for (int i = 0; i < kMaxTaps; ++i) {
      taps.weights[i] = kFullWeight / kMaxTaps;
      taps.rows[i] = column + whole_pixels(top + span_ * (2 * i + 1) / (2 * kMaxTaps)) * stride;
    }
    return taps;
  }

 private:
  Fixed span_;
};

// Blends the rows' next 2^Log vectors, and moves them on.
template <int Log, int Count>
SCR_INLINE inline void blend_next(Taps<Count>& taps, U8* blended) {
  U8 pixels[1 << Log][Count];
#pragma GCC unroll 4
  for (int i = 0; i < Count; ++i) {
#pragma GCC unroll 2
    for (int j = 0; j < 1 << Log; ++j) pixels[j][i] = load(taps.rows[i] + j * kVectorBytes);
    advance(taps.rows[i], kVectorBytes << Log);
  }
#pragma GCC unroll 2
  for (int j = 0; j < 1 << Log; ++j) blended[j] = blend(pixels[j], taps.weights);
}

template <int Halvings, int Count>
SCR_INLINE inline U8 next_vector(Taps<Count>& taps) {
  U8 pair[2];
  if constexpr (Halvings > 1) {
    pair[0] = next_vector<Halvings - 1>(taps);
    pair[1] = next_vector<Halvings - 1>(taps);
  } else {
    blend_next<Halvings>(taps, pair);
  }
  return Halvings ? average_neighbours(pair[0], pair[1]) : pair[0];
}

// `share` is how far the row slides to the left, in 64ths of a pixel.
template <int Halvings, int Count>
SCR_INLINE inline void filter_row(Taps<Count> taps, int share, int width, uint8_t* row) {
  const int vectors = static_cast<unsigned>(width) / kVectorBytes;
  // As in the second pass of every warp that does not rotate.
  if (Halvings == 0 && share == 0) {
    for (const uint8_t* const end = row + width; row < end;)
      store(next_vector<0>(taps), advance(row, kVectorBytes));
    return;
  }
  U8 current = next_vector<Halvings>(taps);
  const int shares[] = {kFullWeight - share, share};
  const auto slide = [&](U8 next) SCR_INLINE {
    const U8 pixels = std::exchange(current, next);
    return blend({pixels, advance_by_one(pixels, next)}, shares);
  };
  if constexpr (Halvings == 0) {
    for (int pairs = vectors / 2; pairs > 0; --pairs, advance(row, 2 * kVectorBytes)) {
      U8 next[2];
      blend_next<1>(taps, next);
      const U8 first = slide(next[0]), second = slide(next[1]);
      store(first, row);
      store(second, row + kVectorBytes);
    }
  }
  for (int rest = Halvings ? vectors : vectors % 2; rest > 0; --rest)
    store(slide(next_vector<Halvings>(taps)), advance(row, kVectorBytes));
  if (width % kVectorBytes) store(slide(current), row);
}

template <int Halvings, typename Filter>
void filter_rows(const Plane source, const Pass pass, const Plane out) {
  const Filter filter(pass.span());
  Fixed top = pass.y - pass.span() / 2 + kOnePixel / 2, left = pass.x;
  for (int r = 0; r < out.height; ++r, top += pass.y_step, left += pass.x_step) {
    const auto taps =
        filter.at(source.data + whole_pixels(left) * (1 << Halvings), source.stride, top);
    const int share = (fraction(left) + 512) >> 10;
    constexpr int kCount = sizeof taps.weights / sizeof(int);
    if constexpr (Halvings == 0 && kCount > 2 && !std::is_same_v<Filter, SampledFilter>) {
      if (taps.weights[kCount - 1] == 0) {
        filter_row<0>(taps.but_the_last(), share, out.width, out.row(r));
        continue;
      }
    }
    filter_row<Halvings>(taps, share, out.width, out.row(r));
  }
}

template <int Halvings>
void run_pass(const Plane& source, const Pass& pass, const Plane& out) {
  if constexpr (Halvings < kMaxWarpHalvings) {
    if (pass.halvings > Halvings) return run_pass<Halvings + 1>(source, pass, out);
  }
  if constexpr (Halvings == 0) {
    if (pass.span() <= kOnePixel) return filter_rows<0, ExactFilter<2>>(source, pass, out);
    if (pass.span() <= 2 * kOnePixel) return filter_rows<0, ExactFilter<3>>(source, pass, out);
  }
  // A second halving means a step of over 5 along rows, and so of over 2.5 down them.
  if constexpr (Halvings <= 2) {
    if (pass.span() <= 3 * kOnePixel)
      return filter_rows<Halvings, ExactFilter<4>>(source, pass, out);
  }
  filter_rows<Halvings, SampledFilter>(source, pass, out);
}

__attribute__((noinline)) void transpose(const Plane from, const Plane to) {
  for (int y = 0; y < from.height; y += 16) {
    for (int x = 0; x < from.width; x += kVectorBytes)
      transpose_tile(from.row(y) + x, from.stride, to.row(x) + y, to.stride);
  }
}

void warp(const Plane& patch, const Placement& at, WarpScratch& scratch, const Plane& canvas) {
  // The passes need the canvas's `down` axis within 45 degrees of the image's vertical. For a face
  // on its side the canvas's axes swap roles, which saves the last transpose.
  const double a = at.a, b = at.b;
  const bool upright = std::fabs(a) >= std::fabs(b);
  const int across_count = upright ? canvas.width : canvas.height;
  const int down_count = upright ? canvas.height : canvas.width;
  const double across_x = upright ? a : -b, across_y = upright ? b : a;
  const double down_x = upright ? -b : a, down_y = upright ? a : b;

  const double shear = across_y / down_y;
  double step = across_x - down_x * shear;
  int halvings = 0;
  for (; std::fabs(step) > WarpScratch::kMaxStep; step /= 2) ++halvings;
  const double reduction = 1 << halvings;

  // Where the canvas's origin lies in the first pass's result, with room for the filter and for
  // the rounding of a pass's steps.
  const double length = across_count - 1;
  const double origin_column = 1.001 + std::max(0.0, -step * length);
  const double origin_row = 0.001 + std::max(0.0, -shear * length);
  const Plane sheared(scratch.first.data(), static_cast<int>(std::fabs(step) * length) + 5,
                      down_count + static_cast<int>(std::fabs(shear) * length) + 2);
  const double left = at.x - down_x * origin_row - (reduction - 1) / 2;
  run_pass<0>(patch,
              {to_fixed(at.y - down_y * origin_row), to_fixed(down_y),
               to_fixed(left / reduction - origin_column), to_fixed(down_x / reduction), halvings},
              sheared);

  const Plane turned(scratch.second.data(), sheared.height, sheared.width);
  transpose(sheared, turned);
  const Plane result = upright ? Plane(scratch.first.data(), down_count, across_count) : canvas;
  run_pass<0>(turned,
              {to_fixed(origin_column), to_fixed(step), to_fixed(origin_row), to_fixed(shear), 0},
              result);
  if (upright) transpose(result, canvas);
}
