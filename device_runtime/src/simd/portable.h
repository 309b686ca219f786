// The vector primitives in plain C++. These definitions are the contract for every other target.
// A vector is 32 bytes: two halves of 16, which some operations treat apart.

constexpr char kTargetName[] = "portable";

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

// Sums of neighbouring bytes, weighted. The weights are at least 0 and add up to at most 127.
inline I16 weigh_pairs(U8 v, int even, int odd) {
  const auto pairs = as_lanes<uint16_t>(v);
  return each<int16_t>([&](int i) { return (pairs[i] & 255) * even + (pairs[i] >> 8) * odd; });
}

// 32 colour pixels to grey, with a Frame's weights. May read 4 bytes past the last pixel.
template <int PixelBytes>
inline U8 load_luma(const uint8_t* pixels, uint32_t weights) {
  return each<uint8_t>([&](int i) {
    const uint8_t* p = pixels + i * PixelBytes;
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
inline U8 narrow_halves(I16 a, I16 b) {
  U8 result;
  for (int half = 0; half < 16; half += 8) {
    for (int i = 0; i < 8; ++i) {
      result.lanes[2 * half + i] = saturate(a[half + i]);
      result.lanes[2 * half + 8 + i] = saturate(b[half + i]);
    }
  }
  return result;
}
// All of a, then all of b.
inline U8 narrow(I16 a, I16 b) {
  return each<uint8_t>([&](int i) { return saturate(i < 16 ? a[i] : b[i - 16]); });
}

// 32-bit integers --------------------------------------------------------------------------------

inline I32 square_pairs(I16 v) {
  return each<int32_t>([&](int i) { return v[2 * i] * v[2 * i] + v[2 * i + 1] * v[2 * i + 1]; });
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
