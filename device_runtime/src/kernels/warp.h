// A rotation and scaling as two passes that only ever blend whole rows, with a transpose between.
// Each pass rescales vertically and slides each row sideways, so every load is contiguous and the
// low-pass filter and the colour conversion come almost free. A pixel-by-pixel warp needs a gather
// for each pixel, and a blurred copy of the image besides.

using Fixed = int64_t;  // pixels, with 16 bits of fraction
constexpr Fixed kOnePixel = 1 << 16;

inline Fixed to_fixed(double pixels) { return static_cast<Fixed>(pixels * kOnePixel); }

// Output row r is centred on y + r * y_step, and its first pixel is at x + r * x_step. The x are
// in pixels of rows that have been halved in length `halvings` times.
struct Pass {
  Fixed y, y_step, x, x_step;
  int halvings;
};

// A box filter as tall as the step. Past three rows it is sampled, so that time stays bounded.
class RowFilter {
 public:
  explicit RowFilter(Fixed step)
      : span_(std::max(kOnePixel, step < 0 ? -step : step)),
        weight_per_pixel_(kFullWeight * kOnePixel * kOnePixel / span_) {}

  Fixed row(Fixed centre, int tap) const {
    if (is_exact()) return (top(centre) >> 16) + tap;
    return (top(centre) + span_ * (2 * tap + 1) / (2 * kTaps)) >> 16;
  }

  void weigh(Fixed centre, int (&weights)[kTaps]) const {
    Fixed reach = (kOnePixel - (top(centre) & (kOnePixel - 1))) * weight_per_pixel_ + (1LL << 31);
    int covered = 0;
#pragma GCC unroll 4
    for (int& weight : weights) {
      const int so_far = std::min(static_cast<int>(reach >> 32), kFullWeight);
      weight = is_exact() ? so_far - std::exchange(covered, so_far) : kFullWeight / kTaps;
      reach += kOnePixel * weight_per_pixel_;
    }
  }

 private:
  bool is_exact() const { return span_ <= (kTaps - 1) * kOnePixel; }
  Fixed top(Fixed centre) const { return centre - span_ / 2 + kOnePixel / 2; }

  Fixed span_, weight_per_pixel_;
};

// The part of an output row that lies inside the frame.
struct Span {
  Span(const Frame& frame, const Pass& pass, int r, int count) {
    const Fixed start = (pass.x + r * pass.x_step) >> 16;
    const int last_column = (frame.width - 1) >> pass.halvings;
    const int first = static_cast<int>(std::clamp<Fixed>(start, 0, last_column));
    const int last = static_cast<int>(std::clamp<Fixed>(start + count - 1, 0, last_column));
    before = static_cast<int>(std::clamp<Fixed>(first - start, 0, count - 1));
    pixels = std::min((last + 1) << pass.halvings, frame.width) - (first << pass.halvings);
    data = frame.data +
           (first << pass.halvings) * (frame.pixel_stride ? frame.pixel_stride : frame.pixel_bytes);
  }

  const uint8_t* data;  // its first pixel, in the frame's top row
  int pixels;           // of the frame, before any halving
  int before;           // output pixels to its left
};

inline void fetch_row(const Frame& frame, const Span& span, const Taps& taps, int count,
                      int halvings, uint8_t* line, uint8_t* out) {
  int pixels = span.pixels;
  uint8_t* const inside = out + span.before;
  uint8_t* const grey = halvings ? line : inside;
  blend_rows(frame, taps, pixels, frame.pixel_bytes == 1 ? grey : line);
  if (frame.pixel_bytes == 2) convert_to_luma<2>(line, frame.luma_weights, pixels, grey);
  if (frame.pixel_bytes == 3) convert_to_luma<3>(line, frame.luma_weights, pixels, grey);
  if (frame.pixel_bytes == 4) convert_to_luma<4>(line, frame.luma_weights, pixels, grey);
  for (int left = halvings; left > 0; --left) {
    if (pixels % 2) line[pixels] = line[pixels - 1];
    pixels = (pixels + 1) / 2;
    halve_rows(line, line, pixels, left == 1 ? inside : line);
  }
  if (pixels < count) {
    std::memset(out, inside[0], span.before);
    std::memset(inside + pixels, inside[pixels - 1], count - span.before - pixels);
  }
}

// A loop of its own after the blending: loading across two stores still in flight would stall.
inline void slide_rows(const Pass& pass, const Plane& out) {
  for (int r = 0; r < out.height; ++r) {
    const Fixed fraction = (pass.x + r * pass.x_step) & (kOnePixel - 1);
    const int next = static_cast<int>((fraction * kFullWeight + kOnePixel / 2) >> 16);
    uint8_t* const row = out.row(r);
    for (int x = 0; x < out.width; x += 32) {
      const U8 a = load(row + x), b = load(row + x + 1);
      store(round_weighted(weigh_pairs(zip_low(a, b), kFullWeight - next, next),
                           weigh_pairs(zip_high(a, b), kFullWeight - next, next)),
            row + x);
    }
  }
}

inline void first_pass(const Frame frame, const Pass pass, uint8_t* line, const Plane out) {
  // A frame is rarely in the cache, and its rows are too short for the processor to see coming.
  constexpr int kRowsAhead = 4;
  const RowFilter filter(pass.y_step);
  const ptrdiff_t ahead =
      static_cast<ptrdiff_t>(((kRowsAhead * pass.y_step + kOnePixel / 2) >> 16) * frame.stride);
  for (int r = 0; r < out.height; ++r) {
    const Fixed y = pass.y + r * pass.y_step;
    const Span span(frame, pass, r, out.width + 1);
    Taps taps;
    filter.weigh(y, taps.weights);
#pragma GCC unroll 4
    for (int i = 0; i < kTaps; ++i) {
      taps.rows[i] =
          span.data + std::clamp<Fixed>(filter.row(y, i), 0, frame.height - 1) * frame.stride;
    }
    for (int x = 0; x < span.pixels * frame.pixel_bytes + 63; x += 64) {
#pragma GCC unroll 4
      for (const uint8_t* row : taps.rows) {
        __builtin_prefetch(
            reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(row) + ahead + x));
      }
    }
    fetch_row(frame, span, taps, out.width + 1, pass.halvings, line, out.row(r));
  }
  slide_rows(pass, out);
}

// The source has all the pixels that get any weight, so nothing needs clamping.
inline void second_pass(const Plane source, const Pass pass, const Plane out) {
  const RowFilter filter(pass.y_step);
  for (int r = 0; r < out.height; ++r) {
    const Fixed y = pass.y + r * pass.y_step;
    const uint8_t* const first =
        source.row(static_cast<int>(filter.row(y, 0))) + ((pass.x + r * pass.x_step) >> 16);
    Taps taps;
    filter.weigh(y, taps.weights);
    for (int i = 0; i < kTaps; ++i) taps.rows[i] = first + i * source.stride;
    for (int x = 0; x <= out.width; x += 32) store(blend_at(taps, x), out.row(r) + x);
  }
  slide_rows(pass, out);
}

inline void transpose(const Plane from, const Plane to) {
  for (int y = 0; y < from.height; y += 16) {
    for (int x = 0; x < from.width; x += 32) {
      U8 tile[16];
#pragma GCC unroll 16
      for (int i = 0; i < 16; ++i) tile[i] = load(from.row(y + i) + x);
      transpose_halves<4>(tile);
#pragma GCC unroll 16
      for (int i = 0; i < 16; ++i) store_halves(tile[i], to.row(x + i) + y, to.row(x + 16 + i) + y);
    }
  }
}

void warp(const Frame& frame, const Similarity& canvas_to_image, WarpScratch& scratch,
          const Plane& canvas) {
  // The passes need the canvas's `down` axis within 45 degrees of the image's vertical. For a face
  // on its side the canvas's axes swap roles, which saves the last transpose.
  const double a = canvas_to_image.a, b = canvas_to_image.b;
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
  const double left = canvas_to_image.shift.x - down_x * origin_row - (reduction - 1) / 2;
  first_pass(frame,
             {to_fixed(canvas_to_image.shift.y - down_y * origin_row), to_fixed(down_y),
              to_fixed(left / reduction - origin_column), to_fixed(down_x / reduction), halvings},
             scratch.line.data(), sheared);

  const Plane turned(scratch.second.data(), sheared.height, sheared.width);
  transpose(sheared, turned);
  const Plane result = upright ? Plane(scratch.first.data(), down_count, across_count) : canvas;
  second_pass(turned,
              {to_fixed(origin_column), to_fixed(step), to_fixed(origin_row), to_fixed(shear), 0},
              result);
  if (upright) transpose(result, canvas);
}
