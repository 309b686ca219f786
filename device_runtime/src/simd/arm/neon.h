// The primitives of portable.h, in the NEON that 32-bit and 64-bit ARM share. U8 and I16 are one
// register, so they have only a first half. I32 and F32 are two.

using U8 = uint8x16_t;
using I16 = int16x8_t;
struct I32 {
  int32x4_t first, second;
};
struct F32 {
  float32x4_t first, second;
};

#define SCR_ON_HALVES(Type, name, operation)                             \
  inline Type name(Type a, Type b) {                                     \
    return {operation(a.first, b.first), operation(a.second, b.second)}; \
  }

// 64-bit ARM multiplies a register's upper half in place, but GCC only does so if told to.
#ifndef __aarch64__
inline uint16x8_t vmull_high_u8(uint8x16_t a, uint8x16_t b) {
  return vmull_u8(vget_high_u8(a), vget_high_u8(b));
}
inline uint16x8_t vmlal_high_u8(uint16x8_t sum, uint8x16_t a, uint8x16_t b) {
  return vmlal_u8(sum, vget_high_u8(a), vget_high_u8(b));
}
#endif

// Bytes ------------------------------------------------------------------------------------------

inline U8 load(const uint8_t* from) { return vld1q_u8(from); }
inline void store(U8 v, uint8_t* to) { vst1q_u8(to, v); }
inline void store_halves(U8 v, uint8_t* first, uint8_t*) { store(v, first); }
inline U8 splat(uint8_t value) { return vdupq_n_u8(value); }
inline U8 add(U8 a, U8 b) { return vaddq_u8(a, b); }
inline U8 min(U8 a, U8 b) { return vminq_u8(a, b); }
inline U8 average(U8 a, U8 b) { return vrhaddq_u8(a, b); }
inline U8 excess(U8 a, U8 b) { return vqsubq_u8(a, b); }
inline U8 zip_low(U8 a, U8 b) { return vzipq_u8(a, b).val[0]; }
inline U8 zip_high(U8 a, U8 b) { return vzipq_u8(a, b).val[1]; }
inline U8 advance_by_one(U8 v, U8 next) { return vextq_u8(v, next, 1); }

inline U8 look_up(const uint8_t (&table)[8], U8 indices) {
  return vcombine_u8(vtbl1_u8(vld1_u8(table), vget_low_u8(indices)),
                     vtbl1_u8(vld1_u8(table), vget_high_u8(indices)));
}

inline U8 average_neighbours(U8 a, U8 b) {
  const uint8x16x2_t apart = vuzpq_u8(a, b);
  return vrhaddq_u8(apart.val[0], apart.val[1]);
}

inline I16 sum_2x2(U8 upper, U8 lower) {
  return vreinterpretq_s16_u16(vpadalq_u8(vpaddlq_u8(upper), lower));
}

inline uint8x16_t repeat_weight(uint32_t weight) {
  return vdupq_n_u8(static_cast<uint8_t>(weight));
}

// Weighted sums of 16 bytes at a time.
struct WeightedSums {
  WeightedSums(uint8x16_t bytes, uint32_t weight)
      : low(vmull_u8(vget_low_u8(bytes), vget_low_u8(repeat_weight(weight)))),
        high(vmull_high_u8(bytes, repeat_weight(weight))) {}

  void add(uint8x16_t bytes, uint32_t weight) {
    low = vmlal_u8(low, vget_low_u8(bytes), vget_low_u8(repeat_weight(weight)));
    high = vmlal_high_u8(high, bytes, repeat_weight(weight));
  }
  template <int Bits>
  uint8x16_t rounded() const {
    return vcombine_u8(vrshrn_n_u16(low, Bits), vrshrn_n_u16(high, Bits));
  }

  uint16x8_t low, high;
};

template <int Count>
SCR_INLINE inline U8 blend(const U8 (&rows)[Count], const int (&weights)[Count]) {
  WeightedSums sums(rows[0], weights[0]);
#pragma GCC unroll 4
  for (int i = 1; i < Count; ++i) sums.add(rows[i], weights[i]);
  return sums.rounded<6>();
}

SCR_INLINE inline I16 weigh_corners(U8 upper, U8 lower, const int (&weights)[4]) {
  uint16x8_t sum = vmull_u8(vget_low_u8(upper), vget_low_u8(repeat_weight(weights[0])));
  sum = vmlal_u8(sum, vget_low_u8(lower), vget_low_u8(repeat_weight(weights[1])));
  sum = vmlal_high_u8(sum, upper, repeat_weight(weights[2]));
  return vreinterpretq_s16_u16(vmlal_high_u8(sum, lower, repeat_weight(weights[3])));
}

template <typename Channels>
SCR_INLINE inline uint8x16_t luma_of(const Channels& channels, uint32_t weights) {
  WeightedSums sums(channels.val[0], weights);
  sums.add(channels.val[1], weights >> 8);
  sums.add(channels.val[2], weights >> 16);
  return sums.rounded<7>();
}

template <int PixelBytes>
SCR_INLINE inline U8 load_luma(const uint8_t* pixels, uint32_t weights) {
  if (PixelBytes == 2) return vld2q_u8(pixels).val[0];
  return PixelBytes == 3 ? luma_of(vld3q_u8(pixels), weights) : luma_of(vld4q_u8(pixels), weights);
}

using Bytes64 = int8x16x4_t;

// Of weights. Moves the pointer on. On 32-bit ARM it must be a multiple of 8.
SCR_INLINE inline Bytes64 next_64(const int8_t*& from) {
#if defined(__aarch64__) && !defined(__clang__)
  // GCC would move the pointer with an instruction of its own. Nothing ever writes to weights.
  Bytes64 bytes;
  asm("ld1 {%S0.16b - %V0.16b}, [%1], 64" : "=w"(bytes), "+r"(from));
  return bytes;
#elif defined(__aarch64__)
  return vld1q_s8_x4(advance(from, 64));
#else
  return *reinterpret_cast<const Bytes64*>(advance(from, 64));
#endif
}

// 16-bit integers --------------------------------------------------------------------------------

inline I16 advance_by_one(I16 v, I16 next) { return vextq_s16(v, next, 1); }
inline I16 splat(int16_t value) { return vdupq_n_s16(value); }
inline I16 add(I16 a, I16 b) { return vaddq_s16(a, b); }
inline I16 scale_down(I16 a, I16 b) { return vqrdmulhq_s16(a, b); }
template <int Bits>
inline I16 shift_right(I16 v) {
  return vshrq_n_s16(v, Bits);
}

template <int Bits = 0>
inline U8 narrow_halves(I16 a, I16 b) {
  if constexpr (Bits == 0) {
    return vcombine_u8(vqmovun_s16(a), vqmovun_s16(b));
  } else {
    return vcombine_u8(vqshrun_n_s16(a, Bits), vqshrun_n_s16(b, Bits));
  }
}
inline U8 narrow(I16 a, I16 b) { return narrow_halves(a, b); }

// 32-bit integers --------------------------------------------------------------------------------

inline I32 splat(int32_t value) { return {vdupq_n_s32(value), vdupq_n_s32(value)}; }
inline I32 add_squares(I32 sums, I16 v) {
  return {vmlal_s16(sums.first, vget_low_s16(v), vget_low_s16(v)),
          vmlal_s16(sums.second, vget_high_s16(v), vget_high_s16(v))};
}
inline int32_t sum_lanes(I32 v) {
  const int32x4_t four = vaddq_s32(v.first, v.second);
#ifdef __aarch64__
  return vaddvq_s32(four);
#else
  const int32x2_t two = vadd_s32(vget_low_s32(four), vget_high_s32(four));
  return vget_lane_s32(vpadd_s32(two, two), 0);
#endif
}
SCR_INLINE inline int32_t sum_activations(const uint8_t* activations, int count) {
  uint32x4_t sums = vdupq_n_u32(0);
  for (; count >= 64; count -= 64) {
    U8 bytes[4];
#pragma GCC unroll 4
    for (U8& sixteen : bytes) sixteen = load(activations), activations += 16;
    // Two activations fit in a byte.
    sums = vpadalq_u16(
        sums, vreinterpretq_u16_s16(sum_2x2(add(bytes[0], bytes[1]), add(bytes[2], bytes[3]))));
  }
  for (; count > 0; count -= 16, activations += 16)
    sums = vpadalq_u16(sums, vpaddlq_u8(vld1q_u8(activations)));
  return sum_lanes({vreinterpretq_s32_u32(sums), vdupq_n_s32(0)});
}

// Floats -----------------------------------------------------------------------------------------

inline F32 load(const float* from) { return {vld1q_f32(from), vld1q_f32(from + 4)}; }
inline void store(F32 v, float* to) {
  vst1q_f32(to, v.first);
  vst1q_f32(to + 4, v.second);
}
inline F32 splat(float value) { return {vdupq_n_f32(value), vdupq_n_f32(value)}; }
inline F32 to_float(I32 v) { return {vcvtq_f32_s32(v.first), vcvtq_f32_s32(v.second)}; }
inline F32 load_as_floats(const uint8_t* from) {
  const int16x8_t words = vreinterpretq_s16_u16(vmovl_u8(vld1_u8(from)));
  return to_float({vmovl_s16(vget_low_s16(words)), vmovl_s16(vget_high_s16(words))});
}
inline int16x8_t to_words(F32 v) {
  return vcombine_s16(vmovn_s32(vcvtq_s32_f32(v.first)), vmovn_s32(vcvtq_s32_f32(v.second)));
}
inline void store_as_bytes(F32 a, F32 b, uint8_t* to) {
  vst1q_u8(to, narrow(to_words(a), to_words(b)));
}
SCR_ON_HALVES(F32, add, vaddq_f32)
SCR_ON_HALVES(F32, sub, vsubq_f32)
SCR_ON_HALVES(F32, mul, vmulq_f32)
SCR_ON_HALVES(F32, min, vminq_f32)
SCR_ON_HALVES(F32, max, vmaxq_f32)
inline F32 abs(F32 v) { return {vabsq_f32(v.first), vabsq_f32(v.second)}; }
inline F32 if_less(F32 a, F32 b, F32 then, F32 otherwise) {
  return {vbslq_f32(vcltq_f32(a.first, b.first), then.first, otherwise.first),
          vbslq_f32(vcltq_f32(a.second, b.second), then.second, otherwise.second)};
}

// 32-bit NEON only estimates these two, so there they go lane by lane.
inline F32 div(F32 a, F32 b) { return {a.first / b.first, a.second / b.second}; }
inline float32x4_t sqrt_half(float32x4_t v) {
#ifdef __aarch64__
  return vsqrtq_f32(v);
#else
  return float32x4_t{std::sqrt(v[0]), std::sqrt(v[1]), std::sqrt(v[2]), std::sqrt(v[3])};
#endif
}
inline F32 sqrt(F32 v) { return {sqrt_half(v.first), sqrt_half(v.second)}; }

#undef SCR_ON_HALVES
