// The vector primitives in plain C++. These definitions are the contract for every other target.
// A vector is 32 bytes: two halves of 16, which some operations treat apart. A target may give U8
// and I16 only the first half; the kernels step by their size.

template <typename Lane>
struct Vector {
  static constexpr int kLanes = 32 / sizeof(Lane);
  Lane lanes[kLanes];
  Lane operator[](int i) const { return lanes[i]; }
};
using U8 = Vector<uint8_t>;
using I16 = Vector<int16_t>;
using I32 = Vector<int32_t>;
using F32 = Vector<float>;

template <typename Lane, typename Function>
inline Vector<Lane> each(Function lane_at) {
  Vector<Lane> result;
  for (int i = 0; i < Vector<Lane>::kLanes; ++i) result.lanes[i] = static_cast<Lane>(lane_at(i));
  return result;
}

// Compilers vectorise work on whole lanes, but not work on every second or fourth byte.
template <typename Lane, typename From>
inline Vector<Lane> as_lanes(const From& bytes) {
  Vector<Lane> result;
  std::memcpy(result.lanes, &bytes, 32);
  return result;
}

// Any lane type ----------------------------------------------------------------------------------

template <typename Lane>
inline Vector<Lane> load(const Lane* from) {
  Vector<Lane> result;
  std::memcpy(result.lanes, from, 32);
  return result;
}
template <typename Lane>
inline void store(Vector<Lane> v, Lane* to) {
  std::memcpy(to, v.lanes, 32);
}
template <typename Lane>
inline Vector<Lane> splat(Lane value) {
  return each<Lane>([&](int) { return value; });
}
template <typename Lane>
inline Vector<Lane> add(Vector<Lane> a, Vector<Lane> b) {
  return each<Lane>([&](int i) { return a[i] + b[i]; });
}
template <typename Lane>
inline Vector<Lane> min(Vector<Lane> a, Vector<Lane> b) {
  return each<Lane>([&](int i) { return a[i] < b[i] ? a[i] : b[i]; });
}

// All of v's lanes but the first, and then the first of `next`.
template <typename Lane>
inline Vector<Lane> advance_by_one(Vector<Lane> v, Vector<Lane> next) {
  Vector<Lane> result;
  std::memcpy(result.lanes, v.lanes + 1, 32 - sizeof(Lane));
  result.lanes[Vector<Lane>::kLanes - 1] = next[0];
  return result;
}

// Bytes ------------------------------------------------------------------------------------------

inline void store_halves(U8 v, uint8_t* first, uint8_t* second) {
  std::memcpy(first, v.lanes, 16);
  std::memcpy(second, v.lanes + 16, 16);
}
inline U8 average(U8 a, U8 b) {
  return each<uint8_t>([&](int i) { return (a[i] + b[i] + 1) >> 1; });
}
// a - b, or 0 where b is larger.
inline U8 excess(U8 a, U8 b) {
  return each<uint8_t>([&](int i) { return a[i] > b[i] ? a[i] - b[i] : 0; });
}

template <int First>
inline U8 zip(U8 a, U8 b) {
  U8 result;
  for (int half = 0; half < 32; half += 16) {
    for (int i = 0; i < 8; ++i) {
      result.lanes[half + 2 * i] = a[half + First + i];
      result.lanes[half + 2 * i + 1] = b[half + First + i];
    }
  }
  return result;
}
// In each half: a0 b0 a1 b1 ... a7 b7, and a8 b8 ... a15 b15.
inline U8 zip_low(U8 a, U8 b) { return zip<0>(a, b); }
inline U8 zip_high(U8 a, U8 b) { return zip<8>(a, b); }

// Indices are below 8.
inline U8 look_up(const uint8_t (&table)[8], U8 indices) {
  return each<uint8_t>([&](int i) { return table[indices[i]]; });
}

// The rounded means of bytes 0 and 1, 2 and 3, and so on through a and then b.
inline U8 average_neighbours(U8 a, U8 b) {
  uint8_t both[64];
  store(a, both);
  store(b, both + 32);
  return each<uint8_t>([&](int i) { return (both[2 * i] + both[2 * i + 1] + 1) >> 1; });
}

// Sums of two neighbouring bytes and the two below them.
inline I16 sum_2x2(U8 upper, U8 lower) {
  const auto a = as_lanes<uint16_t>(upper), b = as_lanes<uint16_t>(lower);
  return each<int16_t>(
      [&](int i) { return (a[i] & 255) + (a[i] >> 8) + (b[i] & 255) + (b[i] >> 8); });
}

// The rounded, weighted mean of 2 to 4 rows. Weights are at least 0 and add up to kFullWeight.
template <int Count>
inline U8 blend(const U8 (&rows)[Count], const int (&weights)[Count]) {
  return each<uint8_t>([&](int i) {
    uint16_t sum = kFullWeight / 2;
    for (int row = 0; row < Count; ++row) sum += rows[row][i] * static_cast<uint8_t>(weights[row]);
    return sum / kFullWeight;
  });
}

// Each half of a vector holds two cells of 8 bytes. Sums the four cells of each half, with
// weights as for `blend`: upper left, lower left, upper right, lower right.
inline I16 weigh_corners(U8 upper, U8 lower, const int (&weights)[4]) {
  I16 result;
  for (int half = 0; half < 2; ++half) {
    for (int i = 0; i < 8; ++i) {
      const int left = 16 * half + i, right = left + 8;
      result.lanes[8 * half + i] =
          static_cast<int16_t>(upper[left] * weights[0] + lower[left] * weights[1] +
                               upper[right] * weights[2] + lower[right] * weights[3]);
    }
  }
  return result;
}

// A vector's pixels of 2 to 4 bytes to grey, with a Frame's weights.
template <int PixelBytes>
inline U8 load_luma(const uint8_t* pixels, uint32_t weights) {
  return each<uint8_t>([&](int i) -> uint32_t {
    const uint8_t* p = pixels + i * PixelBytes;
    if (PixelBytes == 2) return p[0];
    return (p[0] * (weights & 255) + p[1] * (weights >> 8 & 255) + p[2] * (weights >> 16) + 64) >>
           7;
  });
}

// 16-bit integers --------------------------------------------------------------------------------

// Of lanes that are not negative.
template <int Bits>
inline I16 shift_right(I16 v) {
  return each<int16_t>([&](int i) { return v[i] >> Bits; });
}
// a * b / 32768, rounded.
inline I16 scale_down(I16 a, I16 b) {
  return each<int16_t>([&](int i) { return (a[i] * b[i] + 16384) >> 15; });
}

inline uint8_t saturate(int16_t value) {
  return static_cast<uint8_t>(std::clamp<int16_t>(value, 0, 255));
}
// In each half: that half of a, then that half of b. It undoes the order of zip_low and zip_high.
// Lanes are first shifted right.
template <int Bits = 0>
inline U8 narrow_halves(I16 a, I16 b) {
  U8 result;
  for (int half = 0; half < 16; half += 8) {
    for (int i = 0; i < 8; ++i) {
      result.lanes[2 * half + i] = saturate(a[half + i] >> Bits);
      result.lanes[2 * half + 8 + i] = saturate(b[half + i] >> Bits);
    }
  }
  return result;
}
// All of a, then all of b.
inline U8 narrow(I16 a, I16 b) {
  return each<uint8_t>([&](int i) { return saturate(i < 16 ? a[i] : b[i - 16]); });
}

// 32-bit integers --------------------------------------------------------------------------------

// Which lane a square is added to differs between targets.
inline I32 add_squares(I32 sums, I16 v) {
  return each<int32_t>([&](int i) { return sums[i] + v[i] * v[i] + v[8 + i] * v[8 + i]; });
}
inline int32_t sum_lanes(I32 v) {
  int32_t sum = 0;
  for (const int32_t lane : v.lanes) sum += lane;
  return sum;
}
// Adds to each lane the dot product of the same 4 activations, at most 127, with its 4 weights.
inline I32 dot4(I32 sums, const uint8_t* activations, const int8_t* weights) {
  uint32_t four;
  std::memcpy(&four, activations, 4);
  const auto inputs = as_lanes<uint16_t>(splat(four));
  const auto factors = as_lanes<int16_t>(load(weights));
  const auto pairs = as_lanes<int32_t>(each<int16_t>([&](int i) {
    return (inputs[i] & 255) * static_cast<int8_t>(factors[i]) +
           (inputs[i] >> 8) * (factors[i] >> 8);
  }));
  return each<int32_t>(
      [&](int i) { return sums[i] + static_cast<int16_t>(pairs[i]) + (pairs[i] >> 16); });
}

// The 16 sums of a Block's panel.
struct PanelSums {
  I32 low = splat(int32_t{0}), high = low;

  // Takes the panel's next 16 inputs, and their weights.
  void add_16(const uint8_t* activations, const int8_t* weights) {
    for (int i = 0; i < 4; ++i) {
      low = dot4(low, activations + 4 * i, weights + 64 * i);
      high = dot4(high, activations + 4 * i, weights + 64 * i + 32);
    }
  }
  I32 first_eight() const { return low; }
  I32 last_eight() const { return high; }
};

// A packed panel's sums, over `count` inputs: of the weights' low halves, from 0 to 15, and of
// their high halves, from -8 to 7. A byte is 16 times the one plus the other, so the sum over whole
// bytes and the sum over either half give the other half's.
inline void add_packed(const uint8_t* activations, const int8_t* weights, int count, I32& low,
                       I32& high) {
  I32 whole = splat(int32_t{0}), lows = whole;
  for (int i = 0; i < count; i += 4, weights += 32) {
    whole = dot4(whole, activations + i, weights);
    lows = dot4(lows, activations + i, each<int8_t>([&](int j) { return weights[j] & 15; }).lanes);
  }
  low = add(low, lows);
  high = each<int32_t>([&](int i) { return high[i] + (whole[i] - lows[i]) / 16; });
}

// `count` is a multiple of 16.
inline int32_t sum_activations(const uint8_t* activations, int count) {
  int32_t sum = 0;
  for (int i = 0; i < count; ++i) sum += activations[i];
  return sum;
}

// Floats -----------------------------------------------------------------------------------------

inline F32 to_float(I32 v) {
  return each<float>([&](int i) { return v[i]; });
}
inline F32 load_as_floats(const uint8_t* from) {
  return each<float>([&](int i) { return from[i]; });
}
// 16 floats from 0 to 255, rounded down.
inline void store_as_bytes(F32 a, F32 b, uint8_t* to) {
  for (int i = 0; i < 8; ++i) {
    to[i] = static_cast<uint8_t>(a[i]);
    to[8 + i] = static_cast<uint8_t>(b[i]);
  }
}
inline F32 sub(F32 a, F32 b) {
  return each<float>([&](int i) { return a[i] - b[i]; });
}
inline F32 mul(F32 a, F32 b) {
  return each<float>([&](int i) { return a[i] * b[i]; });
}
inline F32 div(F32 a, F32 b) {
  return each<float>([&](int i) { return a[i] / b[i]; });
}
inline F32 max(F32 a, F32 b) {
  return each<float>([&](int i) { return a[i] > b[i] ? a[i] : b[i]; });
}
inline F32 abs(F32 v) {
  return each<float>([&](int i) { return std::fabs(v[i]); });
}
inline F32 sqrt(F32 v) {
  return each<float>([&](int i) { return std::sqrt(v[i]); });
}
inline F32 if_less(F32 a, F32 b, F32 then, F32 otherwise) {
  return each<float>([&](int i) { return a[i] < b[i] ? then[i] : otherwise[i]; });
}
