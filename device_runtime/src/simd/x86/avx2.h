// The primitives of portable.h, in AVX2.

struct U8 {
  __m256i raw;
};
struct I16 {
  __m256i raw;
};
struct I32 {
  __m256i raw;
};
using F32 = __m256;

inline __m256i load_raw(const void* from) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(from));
}
inline void store_raw(__m256i v, void* to) { _mm256_storeu_si256(static_cast<__m256i*>(to), v); }
inline __m256i dot4_raw(__m256i bytes, __m256i weights) {
  return _mm256_madd_epi16(_mm256_maddubs_epi16(bytes, weights), _mm256_set1_epi16(1));
}

inline int32_t load_four(const uint8_t* from) {
  int32_t four;
  std::memcpy(&four, from, 4);
  return four;
}

// Bytes ------------------------------------------------------------------------------------------

inline U8 load(const uint8_t* from) { return {load_raw(from)}; }
inline void store(U8 v, uint8_t* to) { store_raw(v.raw, to); }
inline U8 splat(uint8_t value) { return {_mm256_set1_epi8(static_cast<char>(value))}; }
inline U8 add(U8 a, U8 b) { return {_mm256_add_epi8(a.raw, b.raw)}; }
inline U8 min(U8 a, U8 b) { return {_mm256_min_epu8(a.raw, b.raw)}; }
inline void store_halves(U8 v, uint8_t* first, uint8_t* second) {
  _mm256_storeu2_m128i(reinterpret_cast<__m128i*>(second), reinterpret_cast<__m128i*>(first),
                       v.raw);
}
inline U8 average(U8 a, U8 b) { return {_mm256_avg_epu8(a.raw, b.raw)}; }
inline U8 excess(U8 a, U8 b) { return {_mm256_subs_epu8(a.raw, b.raw)}; }
inline U8 zip_low(U8 a, U8 b) { return {_mm256_unpacklo_epi8(a.raw, b.raw)}; }
inline U8 zip_high(U8 a, U8 b) { return {_mm256_unpackhi_epi8(a.raw, b.raw)}; }
inline U8 look_up(const uint8_t (&table)[8], U8 indices) {
  return {_mm256_shuffle_epi8(
      _mm256_broadcastq_epi64(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(table))),
      indices.raw)};
}
inline U8 advance_by_one(U8 v, U8 next) {
  return {_mm256_alignr_epi8(_mm256_permute2x128_si256(v.raw, next.raw, 0x21), v.raw, 1)};
}

inline __m256i weigh_pairs(U8 v, int even, int odd) {
  return _mm256_maddubs_epi16(v.raw, _mm256_set1_epi16(static_cast<int16_t>(even | odd << 8)));
}
inline __m256i pack_in_order(__m256i a, __m256i b) {
  return _mm256_permute4x64_epi64(_mm256_packus_epi16(a, b), 0xD8);
}

inline U8 average_neighbours(U8 a, U8 b) {
  const __m256i zero = _mm256_setzero_si256();
  return {pack_in_order(_mm256_avg_epu16(weigh_pairs(a, 1, 1), zero),
                        _mm256_avg_epu16(weigh_pairs(b, 1, 1), zero))};
}
inline I16 sum_2x2(U8 upper, U8 lower) {
  return {_mm256_add_epi16(weigh_pairs(upper, 1, 1), weigh_pairs(lower, 1, 1))};
}

template <int Count>
SCR_INLINE inline U8 blend(const U8 (&rows)[Count], const int (&weights)[Count]) {
  __m256i low = weigh_pairs(zip_low(rows[0], rows[1]), weights[0], weights[1]);
  __m256i high = weigh_pairs(zip_high(rows[0], rows[1]), weights[0], weights[1]);
  if constexpr (Count > 2) {
    const int last = Count == 4 ? weights[Count - 1] : 0;
    low = _mm256_add_epi16(low, weigh_pairs(zip_low(rows[2], rows[Count - 1]), weights[2], last));
    high =
        _mm256_add_epi16(high, weigh_pairs(zip_high(rows[2], rows[Count - 1]), weights[2], last));
  }
  const __m256i one_64th = _mm256_set1_epi16(32768 / kFullWeight);
  return {
      _mm256_packus_epi16(_mm256_mulhrs_epi16(low, one_64th), _mm256_mulhrs_epi16(high, one_64th))};
}

SCR_INLINE inline I16 weigh_corners(U8 upper, U8 lower, const int (&weights)[4]) {
  return {_mm256_add_epi16(weigh_pairs(zip_low(upper, lower), weights[0], weights[1]),
                           weigh_pairs(zip_high(upper, lower), weights[2], weights[3]))};
}

// Eight pixels, each in 4 bytes.
template <int PixelBytes>
inline __m256i load_pixels(const uint8_t* pixels) {
  if (PixelBytes == 4) return load_raw(pixels);
  const __m256i spread = _mm256_setr_epi8(0, 1, 2, 2, 3, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11,  //
                                          4, 5, 6, 6, 7, 8, 9, 9, 10, 11, 12, 12, 13, 14, 15, 15);
  return _mm256_shuffle_epi8(_mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(pixels + 8),
                                                 reinterpret_cast<const __m128i*>(pixels)),
                             spread);
}

template <int PixelBytes>
SCR_INLINE inline U8 load_luma(const uint8_t* pixels, uint32_t weights) {
  if (PixelBytes == 2)
    return {pack_in_order(weigh_pairs(load(pixels), 1, 0), weigh_pairs(load(pixels + 32), 1, 0))};
  const __m256i factors = _mm256_set1_epi32(static_cast<int>(weights));
  __m256i sums[4];
  for (int i = 0; i < 4; ++i)
    sums[i] = dot4_raw(load_pixels<PixelBytes>(pixels + 8 * PixelBytes * i), factors);
  const __m256i one_128th = _mm256_set1_epi16(256);
  const __m256i bytes =
      _mm256_packus_epi16(_mm256_mulhrs_epi16(_mm256_packs_epi32(sums[0], sums[1]), one_128th),
                          _mm256_mulhrs_epi16(_mm256_packs_epi32(sums[2], sums[3]), one_128th));
  return {_mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))};
}

// 16-bit integers --------------------------------------------------------------------------------

inline I16 advance_by_one(I16 v, I16 next) {
  return {_mm256_alignr_epi8(_mm256_permute2x128_si256(v.raw, next.raw, 0x21), v.raw, 2)};
}
inline I16 splat(int16_t value) { return {_mm256_set1_epi16(value)}; }
inline I16 add(I16 a, I16 b) { return {_mm256_add_epi16(a.raw, b.raw)}; }

template <int Bits>
inline I16 shift_right(I16 v) {
  return {Bits ? _mm256_srai_epi16(v.raw, Bits) : v.raw};
}
inline I16 scale_down(I16 a, I16 b) { return {_mm256_mulhrs_epi16(a.raw, b.raw)}; }
template <int Bits = 0>
inline U8 narrow_halves(I16 a, I16 b) {
  return {_mm256_packus_epi16(shift_right<Bits>(a).raw, shift_right<Bits>(b).raw)};
}
inline U8 narrow(I16 a, I16 b) { return {pack_in_order(a.raw, b.raw)}; }

// 32-bit integers --------------------------------------------------------------------------------

inline I32 splat(int32_t value) { return {_mm256_set1_epi32(value)}; }
inline I32 add(I32 a, I32 b) { return {_mm256_add_epi32(a.raw, b.raw)}; }
inline I32 add_squares(I32 sums, I16 v) { return add(sums, I32{_mm256_madd_epi16(v.raw, v.raw)}); }
inline int32_t sum_lanes(I32 v) {
  __m128i sum = _mm_add_epi32(_mm256_castsi256_si128(v.raw), _mm256_extracti128_si256(v.raw, 1));
  sum = _mm_add_epi32(sum, _mm_shuffle_epi32(sum, 0x4E));
  return _mm_cvtsi128_si32(_mm_add_epi32(sum, _mm_shuffle_epi32(sum, 0xB1)));
}
SCR_INLINE inline int32_t sum_activations(const uint8_t* activations, int count) {
  const __m256i zero = _mm256_setzero_si256();
  I32 sums{zero};
  if (count % 32) {
    const __m128i first = _mm_loadu_si128(reinterpret_cast<const __m128i*>(activations));
    sums.raw = _mm256_sad_epu8(_mm256_zextsi128_si256(first), zero);
  }
  for (int i = count % 32; i < count; i += 32)
    sums = add(sums, I32{_mm256_sad_epu8(load_raw(activations + i), zero)});
  return sum_lanes(sums);
}

// Floats -----------------------------------------------------------------------------------------

inline F32 load(const float* from) { return _mm256_loadu_ps(from); }
inline void store(F32 v, float* to) { _mm256_storeu_ps(to, v); }
inline F32 splat(float value) { return _mm256_set1_ps(value); }
inline F32 to_float(I32 v) { return _mm256_cvtepi32_ps(v.raw); }
inline F32 load_as_floats(const uint8_t* from) {
  return _mm256_cvtepi32_ps(
      _mm256_cvtepu8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(from))));
}
inline void store_as_bytes(F32 a, F32 b, uint8_t* to) {
  const __m256i words = _mm256_permute4x64_epi64(
      _mm256_packs_epi32(_mm256_cvttps_epi32(a), _mm256_cvttps_epi32(b)), 0xD8);
  _mm_storeu_si128(
      reinterpret_cast<__m128i*>(to),
      _mm_packus_epi16(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1)));
}
inline F32 add(F32 a, F32 b) { return _mm256_add_ps(a, b); }
inline F32 sub(F32 a, F32 b) { return _mm256_sub_ps(a, b); }
inline F32 mul(F32 a, F32 b) { return _mm256_mul_ps(a, b); }
inline F32 div(F32 a, F32 b) { return _mm256_div_ps(a, b); }
inline F32 min(F32 a, F32 b) { return _mm256_min_ps(a, b); }
inline F32 max(F32 a, F32 b) { return _mm256_max_ps(a, b); }
inline F32 abs(F32 v) { return _mm256_andnot_ps(_mm256_set1_ps(-0.0f), v); }
inline F32 sqrt(F32 v) { return _mm256_sqrt_ps(v); }
inline F32 if_less(F32 a, F32 b, F32 then, F32 otherwise) {
  return _mm256_blendv_ps(otherwise, then, _mm256_cmp_ps(a, b, _CMP_LT_OQ));
}
