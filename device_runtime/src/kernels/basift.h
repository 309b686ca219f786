// BASIFT as Fagg, Lucey and Sridharan define it: sign(L) times a one-hot orientation code.

// From the code (east, north, flatter than 45 degrees) to the eighth of a turn that it names.
constexpr uint8_t kSiftBinOfCode[8] = {5, 4, 2, 3, 6, 7, 1, 0};

inline U8 append_bit(U8 code, U8 nonzero) {
  return add(add(code, code), min(nonzero, splat(uint8_t{1})));
}

void bin_orientations(const Plane& plane, Point point, uint8_t* bins) {
  const uint8_t* pixels = plane.window(point, kBasiftSide);
  for (int y = 0; y < kBasiftSide; ++y, pixels += plane.stride) {
    const U8 left = load(pixels - 1), right = load(pixels + 1);
    const U8 above = load(pixels - plane.stride), below = load(pixels + plane.stride);
    const U8 east = excess(right, left), north = excess(above, below);
    const U8 flatter = excess(add(east, excess(left, right)), add(north, excess(below, above)));
    const U8 codes = append_bit(append_bit(append_bit(splat(uint8_t{0}), east), north), flatter);
    uint8_t unused[16];
    store_halves(look_up(kSiftBinOfCode, codes), bins + y * kBasiftSide, unused);
  }
}

// Half the sum of the signs, plus 64.
void describe_basift(const uint8_t* bins, const uint8_t* sign_table, uint8_t* descriptor) {
  constexpr int kPixels = kBasiftSide * kBasiftSide;
  // The table holds sign + 1, so this many entries fit a byte.
  constexpr int kRun = 64;
  constexpr int kVectors = kDescriptorBytes / kVectorBytes;
  const U8 zero = splat(uint8_t{0});
  I16 low[kVectors], high[kVectors];
  for (int i = 0; i < kVectors; ++i) low[i] = high[i] = splat(int16_t{0});
  for (int first = 0; first < kPixels; first += kRun) {
    U8 sums[kVectors];
    for (U8& sum : sums) sum = zero;
    for (int pixel = first; pixel < first + kRun; ++pixel) {
      const uint8_t* signs = sign_table + (pixel * 8 + bins[pixel]) * kDescriptorBytes;
      for (int i = 0; i < kVectors; ++i) sums[i] = add(sums[i], load(signs + kVectorBytes * i));
    }
    for (int i = 0; i < kVectors; ++i) {
      low[i] = add(low[i], sum_2x2(zip_low(sums[i], zero), zero));
      high[i] = add(high[i], sum_2x2(zip_high(sums[i], zero), zero));
    }
  }
  const I16 recentre = splat(int16_t{64 - kPixels / 2});
  for (int i = 0; i < kVectors; ++i) {
    const U8 bytes = narrow_halves(add(shift_right<1>(low[i]), recentre),
                                   add(shift_right<1>(high[i]), recentre));
    store(min(bytes, splat(uint8_t{kMaxActivation})), descriptor + kVectorBytes * i);
  }
}
