// Operations on whole rows of pixels.

constexpr int kTaps = 4;
constexpr int kFullWeight = 64;

struct Taps {
  const uint8_t* rows[kTaps];
  int weights[kTaps];
};

inline U8 round_weighted(I16 low, I16 high) {
  const I16 one_64th = splat(int16_t{32768 / kFullWeight});
  return narrow_halves(scale_down(low, one_64th), scale_down(high, one_64th));
}

inline U8 blend_at(const Taps& taps, int x) {
  const U8 a = load(taps.rows[0] + x), b = load(taps.rows[1] + x);
  const U8 c = load(taps.rows[2] + x), d = load(taps.rows[3] + x);
  const int* w = taps.weights;
  return round_weighted(
      add(weigh_pairs(zip_low(a, b), w[0], w[1]), weigh_pairs(zip_low(c, d), w[2], w[3])),
      add(weigh_pairs(zip_high(a, b), w[0], w[1]), weigh_pairs(zip_high(c, d), w[2], w[3])));
}

inline uint8_t blend_byte(const Taps& taps, ptrdiff_t offset) {
  int sum = kFullWeight / 2;
  for (int i = 0; i < kTaps; ++i) sum += taps.rows[i][offset] * taps.weights[i];
  return static_cast<uint8_t>(sum >> 6);
}

// Packs the pixels as it blends. It reads no byte beyond them, since they are the caller's.
inline void blend_rows(const Frame& frame, const Taps taps, int pixels, uint8_t* out) {
  const int count = pixels * frame.pixel_bytes;
  if (frame.pixel_stride) {
    for (int x = 0; x < pixels; ++x) {
      for (int c = 0; c < frame.pixel_bytes; ++c)
        *out++ = blend_byte(taps, x * frame.pixel_stride + c * frame.channel_stride);
    }
  } else if (count >= 32) {
    for (int x = 0; x < count - 32; x += 32) store(blend_at(taps, x), out + x);
    store(blend_at(taps, count - 32), out + count - 32);
  } else {
    for (int x = 0; x < count; ++x) out[x] = blend_byte(taps, x);
  }
}

template <int PixelBytes>
inline void convert_to_luma(const uint8_t* pixels, uint32_t weights, int count, uint8_t* out) {
  for (int x = 0; x < count; x += 32, pixels += 32 * PixelBytes) {
    if constexpr (PixelBytes == 2) {
      store(narrow(weigh_pairs(load(pixels), 1, 0), weigh_pairs(load(pixels + 32), 1, 0)), out + x);
    } else {
      store(load_luma<PixelBytes>(pixels, weights), out + x);
    }
  }
}

// Means of 2x2 pixels; of 2x1 if the two rows are the same.
inline void halve_rows(const uint8_t* upper, const uint8_t* lower, int out_count, uint8_t* out) {
  for (int x = 0; x < out_count; x += 32) {
    I16 means[2];
    for (int i = 0; i < 2; ++i) {
      const I16 sums = add(weigh_pairs(load(upper + 2 * x + 32 * i), 1, 1),
                           weigh_pairs(load(lower + 2 * x + 32 * i), 1, 1));
      means[i] = scale_down(sums, splat(int16_t{32768 / 4}));
    }
    store(narrow(means[0], means[1]), out + x);
  }
}

void halve(const Plane& plane, const Plane& half) {
  for (int y = 0; y < half.height; ++y)
    halve_rows(plane.row(2 * y), plane.row(2 * y + 1), half.width, half.row(y));
}
