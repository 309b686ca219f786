// The primitives of portable.h, in WebAssembly's SIMD128. Each half of a vector is one register.
// Engines translate it for x86 and for ARM, so it keeps to operations that are cheap on both.

struct U8 {
  v128_t first, second;
};
struct I16 {
  v128_t first, second;
};
struct I32 {
  v128_t first, second;
};
struct F32 {
  v128_t first, second;
};

#define SCR_ON_HALVES(Type, name, operation)                             \
  inline Type name(Type a, Type b) {                                     \
    return {operation(a.first, b.first), operation(a.second, b.second)}; \
  }

inline v128_t words(int value) { return wasm_i16x8_splat(static_cast<int16_t>(value)); }
inline v128_t even_bytes(v128_t v) { return wasm_v128_and(v, words(0x00FF)); }
inline v128_t odd_bytes(v128_t v) { return wasm_u16x8_shr(v, 8); }

// Bytes ------------------------------------------------------------------------------------------

inline U8 load(const uint8_t* from) { return {wasm_v128_load(from), wasm_v128_load(from + 16)}; }
inline void store_halves(U8 v, uint8_t* first, uint8_t* second) {
  wasm_v128_store(first, v.first);
  wasm_v128_store(second, v.second);
}
inline void store(U8 v, uint8_t* to) { store_halves(v, to, to + 16); }
inline U8 splat(uint8_t value) { return {wasm_u8x16_splat(value), wasm_u8x16_splat(value)}; }
SCR_ON_HALVES(U8, add, wasm_i8x16_add)
SCR_ON_HALVES(U8, min, wasm_u8x16_min)
SCR_ON_HALVES(U8, average, wasm_u8x16_avgr)
SCR_ON_HALVES(U8, excess, wasm_u8x16_sub_sat)

inline v128_t zip_low_half(v128_t a, v128_t b) {
  return wasm_i8x16_shuffle(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
}
inline v128_t zip_high_half(v128_t a, v128_t b) {
  return wasm_i8x16_shuffle(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
}
SCR_ON_HALVES(U8, zip_low, zip_low_half)
SCR_ON_HALVES(U8, zip_high, zip_high_half)

inline v128_t advance_byte(v128_t v, v128_t next) {
  return wasm_i8x16_shuffle(v, next, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16);
}
inline U8 advance_by_one(U8 v, U8 next) {
  return {advance_byte(v.first, v.second), advance_byte(v.second, next.first)};
}

inline U8 look_up(const uint8_t (&table)[8], U8 indices) {
  const v128_t entries = wasm_v128_load64_zero(table);
  return {wasm_i8x16_swizzle(entries, indices.first), wasm_i8x16_swizzle(entries, indices.second)};
}

inline v128_t average_neighbours(U8 v) {
  return wasm_u8x16_avgr(wasm_u8x16_narrow_i16x8(even_bytes(v.first), even_bytes(v.second)),
                         wasm_u8x16_narrow_i16x8(odd_bytes(v.first), odd_bytes(v.second)));
}
inline U8 average_neighbours(U8 a, U8 b) { return {average_neighbours(a), average_neighbours(b)}; }

inline v128_t sum_2x2_half(v128_t upper, v128_t lower) {
  return wasm_i16x8_add(wasm_u16x8_extadd_pairwise_u8x16(upper),
                        wasm_u16x8_extadd_pairwise_u8x16(lower));
}
SCR_INLINE inline I16 sum_2x2(U8 upper, U8 lower) {
  return {sum_2x2_half(upper.first, lower.first), sum_2x2_half(upper.second, lower.second)};
}

// Weighted sums of 16 bytes at a time, in 256ths. There is no multiplication of bytes, so it
// multiplies whole words, and takes the odd bytes' share out of their sum at the end.
struct WeightedSums {
  v128_t both = words(0), odd = both;

  void add(v128_t bytes, int weight) {
    const v128_t factor = words(weight * (256 / kFullWeight));
    both = wasm_i16x8_add(both, wasm_i16x8_mul(bytes, factor));
    odd = wasm_i16x8_add(odd, wasm_i16x8_mul(odd_bytes(bytes), factor));
  }
  v128_t rounded() const {
    const v128_t even = wasm_i16x8_sub(both, wasm_i16x8_shl(odd, 8));
    return wasm_v128_or(odd_bytes(wasm_i16x8_add(even, words(128))),
                        wasm_v128_and(wasm_i16x8_add(odd, words(128)), words(0xFF00)));
  }
};

template <int Count>
SCR_INLINE inline U8 blend(const U8 (&rows)[Count], const int (&weights)[Count]) {
  WeightedSums first, second;
#pragma GCC unroll 4
  for (int i = 0; i < Count; ++i) {
    first.add(rows[i].first, weights[i]);
    second.add(rows[i].second, weights[i]);
  }
  return {first.rounded(), second.rounded()};
}

SCR_INLINE inline v128_t weigh_cells(v128_t cells, int left, int right) {
  return wasm_i16x8_add(wasm_i16x8_mul(wasm_u16x8_extend_low_u8x16(cells), words(left)),
                        wasm_i16x8_mul(wasm_u16x8_extend_high_u8x16(cells), words(right)));
}
SCR_INLINE inline v128_t weigh_corners_half(v128_t upper, v128_t lower, const int (&weights)[4]) {
  return wasm_i16x8_add(weigh_cells(upper, weights[0], weights[2]),
                        weigh_cells(lower, weights[1], weights[3]));
}
SCR_INLINE inline I16 weigh_corners(U8 upper, U8 lower, const int (&weights)[4]) {
  return {weigh_corners_half(upper.first, lower.first, weights),
          weigh_corners_half(upper.second, lower.second, weights)};
}

// Pixels `first` to `first` + 3 of 16, each in 4 bytes.
template <int PixelBytes>
SCR_INLINE inline v128_t load_pixels(const uint8_t* pixels, int first) {
  if (PixelBytes == 4) return wasm_v128_load(pixels + 4 * first);
  // The last four end where the 16 do.
  if (first == 12) {
    return wasm_i8x16_swizzle(
        wasm_v128_load(pixels + 32),
        wasm_i8x16_const(4, 5, 6, 6, 7, 8, 9, 9, 10, 11, 12, 12, 13, 14, 15, 15));
  }
  return wasm_i8x16_swizzle(wasm_v128_load(pixels + 3 * first),
                            wasm_i8x16_const(0, 1, 2, 2, 3, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11));
}

template <int PixelBytes>
SCR_INLINE inline v128_t load_luma_half(const uint8_t* pixels, uint32_t weights) {
  if (PixelBytes == 2) {
    const U8 pairs = load(pixels);
    return wasm_u8x16_narrow_i16x8(even_bytes(pairs.first), even_bytes(pairs.second));
  }
  const v128_t factors = wasm_u32x4_splat(weights);
  const auto four = [&](int first) SCR_INLINE {
    const v128_t bytes = load_pixels<PixelBytes>(pixels, first);
    return wasm_i32x4_add(wasm_i32x4_dot_i16x8(even_bytes(bytes), even_bytes(factors)),
                          wasm_i32x4_dot_i16x8(odd_bytes(bytes), odd_bytes(factors)));
  };
  const auto eight = [&](int first) SCR_INLINE {
    const v128_t sums = wasm_i16x8_narrow_i32x4(four(first), four(first + 4));
    return wasm_u16x8_shr(wasm_i16x8_add(sums, words(64)), 7);
  };
  return wasm_u8x16_narrow_i16x8(eight(0), eight(8));
}
template <int PixelBytes>
SCR_INLINE inline U8 load_luma(const uint8_t* pixels, uint32_t weights) {
  return {load_luma_half<PixelBytes>(pixels, weights),
          load_luma_half<PixelBytes>(pixels + 16 * PixelBytes, weights)};
}

// 16-bit integers --------------------------------------------------------------------------------

inline v128_t advance_word(v128_t v, v128_t next) {
  return wasm_i16x8_shuffle(v, next, 1, 2, 3, 4, 5, 6, 7, 8);
}
inline I16 advance_by_one(I16 v, I16 next) {
  return {advance_word(v.first, v.second), advance_word(v.second, next.first)};
}
inline I16 splat(int16_t value) { return {words(value), words(value)}; }
SCR_ON_HALVES(I16, add, wasm_i16x8_add)
SCR_ON_HALVES(I16, scale_down, wasm_i16x8_q15mulr_sat)
template <int Bits>
inline I16 shift_right(I16 v) {
  return {wasm_i16x8_shr(v.first, Bits), wasm_i16x8_shr(v.second, Bits)};
}

template <int Bits = 0>
inline U8 narrow_halves(I16 a, I16 b) {
  a = shift_right<Bits>(a), b = shift_right<Bits>(b);
  return {wasm_u8x16_narrow_i16x8(a.first, b.first), wasm_u8x16_narrow_i16x8(a.second, b.second)};
}
inline U8 narrow(I16 a, I16 b) {
  return {wasm_u8x16_narrow_i16x8(a.first, a.second), wasm_u8x16_narrow_i16x8(b.first, b.second)};
}

// 32-bit integers --------------------------------------------------------------------------------

inline I32 splat(int32_t value) { return {wasm_i32x4_splat(value), wasm_i32x4_splat(value)}; }
SCR_ON_HALVES(I32, add, wasm_i32x4_add)
inline I32 add_squares(I32 sums, I16 v) {
  return add(sums,
             I32{wasm_i32x4_dot_i16x8(v.first, v.first), wasm_i32x4_dot_i16x8(v.second, v.second)});
}
inline int32_t sum_lanes(I32 v) {
  v128_t sum = wasm_i32x4_add(v.first, v.second);
  sum = wasm_i32x4_add(sum, wasm_i32x4_shuffle(sum, sum, 2, 3, 0, 1));
  return wasm_i32x4_extract_lane(sum, 0) + wasm_i32x4_extract_lane(sum, 1);
}

inline int32_t sum_activations(const uint8_t* activations, int count) {
  v128_t sums = words(0);
  for (int i = 0; i < count; i += 16) {
    const v128_t pairs = wasm_u16x8_extadd_pairwise_u8x16(wasm_v128_load(activations + i));
    sums = wasm_i32x4_add(sums, wasm_i32x4_extadd_pairwise_i16x8(pairs));
  }
  return sum_lanes({sums, words(0)});
}

// Floats -----------------------------------------------------------------------------------------

inline F32 load(const float* from) { return {wasm_v128_load(from), wasm_v128_load(from + 4)}; }
inline void store(F32 v, float* to) {
  wasm_v128_store(to, v.first);
  wasm_v128_store(to + 4, v.second);
}
inline F32 splat(float value) { return {wasm_f32x4_splat(value), wasm_f32x4_splat(value)}; }
inline F32 to_float(I32 v) {
  return {wasm_f32x4_convert_i32x4(v.first), wasm_f32x4_convert_i32x4(v.second)};
}
inline F32 load_as_floats(const uint8_t* from) {
  const v128_t eight = wasm_u16x8_load8x8(from);
  return to_float({wasm_u32x4_extend_low_u16x8(eight), wasm_u32x4_extend_high_u16x8(eight)});
}
inline v128_t to_words(F32 v) {
  return wasm_i16x8_narrow_i32x4(wasm_i32x4_trunc_sat_f32x4(v.first),
                                 wasm_i32x4_trunc_sat_f32x4(v.second));
}
inline void store_as_bytes(F32 a, F32 b, uint8_t* to) {
  wasm_v128_store(to, wasm_u8x16_narrow_i16x8(to_words(a), to_words(b)));
}
SCR_ON_HALVES(F32, add, wasm_f32x4_add)
SCR_ON_HALVES(F32, sub, wasm_f32x4_sub)
SCR_ON_HALVES(F32, mul, wasm_f32x4_mul)
SCR_ON_HALVES(F32, div, wasm_f32x4_div)
// These give their first operand for a NaN or a tie, where portable.h gives its second.
inline F32 min(F32 a, F32 b) {
  return {wasm_f32x4_pmin(b.first, a.first), wasm_f32x4_pmin(b.second, a.second)};
}
inline F32 max(F32 a, F32 b) {
  return {wasm_f32x4_pmax(b.first, a.first), wasm_f32x4_pmax(b.second, a.second)};
}
inline F32 abs(F32 v) { return {wasm_f32x4_abs(v.first), wasm_f32x4_abs(v.second)}; }
inline F32 sqrt(F32 v) { return {wasm_f32x4_sqrt(v.first), wasm_f32x4_sqrt(v.second)}; }
inline F32 if_less(F32 a, F32 b, F32 then, F32 otherwise) {
  return {wasm_v128_bitselect(then.first, otherwise.first, wasm_f32x4_lt(a.first, b.first)),
          wasm_v128_bitselect(then.second, otherwise.second, wasm_f32x4_lt(a.second, b.second))};
}

#undef SCR_ON_HALVES
