// The primitives of portable.h, in WebAssembly's SIMD128. U8 and I16 are one register, so they have
// only a first half. I32 and F32 are two. Engines translate this for x86 and for ARM, so it keeps
// to operations that are cheap on both.

struct U8 {
  v128_t raw;
};
struct I16 {
  v128_t raw;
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

inline U8 load(const uint8_t* from) { return {wasm_v128_load(from)}; }
inline void store(U8 v, uint8_t* to) { wasm_v128_store(to, v.raw); }
inline void store_halves(U8 v, uint8_t* first, uint8_t*) { store(v, first); }
inline U8 splat(uint8_t value) { return {wasm_u8x16_splat(value)}; }
inline U8 add(U8 a, U8 b) { return {wasm_i8x16_add(a.raw, b.raw)}; }
inline U8 min(U8 a, U8 b) { return {wasm_u8x16_min(a.raw, b.raw)}; }
inline U8 average(U8 a, U8 b) { return {wasm_u8x16_avgr(a.raw, b.raw)}; }
inline U8 excess(U8 a, U8 b) { return {wasm_u8x16_sub_sat(a.raw, b.raw)}; }
inline U8 zip_low(U8 a, U8 b) {
  return {wasm_i8x16_shuffle(a.raw, b.raw, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23)};
}
inline U8 zip_high(U8 a, U8 b) {
  return {wasm_i8x16_shuffle(a.raw, b.raw, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15,
                             31)};
}
inline U8 advance_by_one(U8 v, U8 next) {
  return {
      wasm_i8x16_shuffle(v.raw, next.raw, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16)};
}
inline U8 look_up(const uint8_t (&table)[8], U8 indices) {
  return {wasm_i8x16_swizzle(wasm_v128_load64_zero(table), indices.raw)};
}

inline v128_t evens(U8 a, U8 b) {
  return wasm_u8x16_narrow_i16x8(even_bytes(a.raw), even_bytes(b.raw));
}
inline U8 average_neighbours(U8 a, U8 b) {
  const v128_t odds = wasm_u8x16_narrow_i16x8(odd_bytes(a.raw), odd_bytes(b.raw));
  return {wasm_u8x16_avgr(evens(a, b), odds)};
}

inline I16 sum_2x2(U8 upper, U8 lower) {
  return {wasm_i16x8_add(wasm_u16x8_extadd_pairwise_u8x16(upper.raw),
                         wasm_u16x8_extadd_pairwise_u8x16(lower.raw))};
}

// There is no multiplication of bytes, so this multiplies whole words, and takes the odd bytes'
// share out of their sum at the end. Sums are in 256ths, so that each result is a whole byte.
template <int Count>
SCR_INLINE inline U8 blend(const U8 (&rows)[Count], const int (&weights)[Count]) {
  v128_t both = words(0x8080), odd = words(0x80);
#pragma GCC unroll 4
  for (int i = 0; i < Count; ++i) {
    const v128_t factor = words(weights[i] * (256 / kFullWeight));
    both = wasm_i16x8_add(both, wasm_i16x8_mul(rows[i].raw, factor));
    odd = wasm_i16x8_add(odd, wasm_i16x8_mul(odd_bytes(rows[i].raw), factor));
  }
  const v128_t even = wasm_i16x8_sub(both, wasm_i16x8_shl(odd, 8));
  return {wasm_v128_or(odd_bytes(even), wasm_v128_and(odd, words(0xFF00)))};
}

SCR_INLINE inline v128_t weigh_cells(U8 cells, int left, int right) {
  return wasm_i16x8_add(wasm_i16x8_mul(wasm_u16x8_extend_low_u8x16(cells.raw), words(left)),
                        wasm_i16x8_mul(wasm_u16x8_extend_high_u8x16(cells.raw), words(right)));
}
SCR_INLINE inline I16 weigh_corners(U8 upper, U8 lower, const int (&weights)[4]) {
  return {wasm_i16x8_add(weigh_cells(upper, weights[0], weights[2]),
                         weigh_cells(lower, weights[1], weights[3]))};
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
SCR_INLINE inline U8 load_luma(const uint8_t* pixels, uint32_t weights) {
  if (PixelBytes == 2) return {evens(load(pixels), load(pixels + 16))};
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
  return {wasm_u8x16_narrow_i16x8(eight(0), eight(8))};
}

// 16-bit integers --------------------------------------------------------------------------------

inline I16 advance_by_one(I16 v, I16 next) {
  return {wasm_i16x8_shuffle(v.raw, next.raw, 1, 2, 3, 4, 5, 6, 7, 8)};
}
inline I16 splat(int16_t value) { return {words(value)}; }
inline I16 add(I16 a, I16 b) { return {wasm_i16x8_add(a.raw, b.raw)}; }
inline I16 scale_down(I16 a, I16 b) { return {wasm_i16x8_q15mulr_sat(a.raw, b.raw)}; }
template <int Bits>
inline I16 shift_right(I16 v) {
  return {wasm_i16x8_shr(v.raw, Bits)};
}

template <int Bits = 0>
inline U8 narrow_halves(I16 a, I16 b) {
  return {wasm_u8x16_narrow_i16x8(shift_right<Bits>(a).raw, shift_right<Bits>(b).raw)};
}
inline U8 narrow(I16 a, I16 b) { return narrow_halves(a, b); }

// 32-bit integers --------------------------------------------------------------------------------

inline I32 splat(int32_t value) { return {wasm_i32x4_splat(value), wasm_i32x4_splat(value)}; }
SCR_ON_HALVES(I32, add, wasm_i32x4_add)
inline I32 add_squares(I32 sums, I16 v) {
  return {wasm_i32x4_add(sums.first, wasm_i32x4_dot_i16x8(v.raw, v.raw)), sums.second};
}
inline int32_t sum_lanes(I32 v) {
  v128_t sum = wasm_i32x4_add(v.first, v.second);
  sum = wasm_i32x4_add(sum, wasm_i32x4_shuffle(sum, sum, 2, 3, 0, 1));
  return wasm_i32x4_extract_lane(sum, 0) + wasm_i32x4_extract_lane(sum, 1);
}

// Adds a packed panel's two sums, given those of its whole bytes and of their low halves.
inline void split_packed(I32 whole, I32 lows, I32& low, I32& high) {
  low = add(low, lows);
  high = add(high, I32{wasm_i32x4_shr(wasm_i32x4_sub(whole.first, lows.first), 4),
                       wasm_i32x4_shr(wasm_i32x4_sub(whole.second, lows.second), 4)});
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
