// portable.h's PanelSums and add_packed, in AVX2.

struct PanelSums {
  I32 low = splat(int32_t{0}), high = low;

  SCR_INLINE void add_16(const uint8_t* activations, const int8_t* weights) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      const __m256i four = _mm256_set1_epi32(load_four(activations + 4 * i));
      low = add(low, I32{dot4_raw(four, load_raw(weights + 64 * i))});
      high = add(high, I32{dot4_raw(four, load_raw(weights + 64 * i + 32))});
    }
  }
  I32 first_eight() const { return low; }
  I32 last_eight() const { return high; }
};

// Sixteen steps of 4 inputs fit in 16 bits. The sums of whole bytes wrap around, which does no harm
// to the low halves' that are taken from them.
SCR_INLINE inline void add_packed_run(const uint8_t* activations, const int8_t* weights, int count,
                                      I32& low, I32& high) {
  const __m256i ones = _mm256_set1_epi16(1), high_half = _mm256_set1_epi8(-16);
  // The low halves' sums are unsigned, and the widening is signed.
  __m256i whole = _mm256_set1_epi16(INT16_MIN), highs = _mm256_setzero_si256();
  for (const uint8_t* const end = activations + count; activations < end;) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i, activations += 4, weights += 32) {
      const __m256i four = _mm256_set1_epi32(load_four(activations)), bytes = load_raw(weights);
      const __m256i sixteenfold = _mm256_maddubs_epi16(four, _mm256_and_si256(bytes, high_half));
      whole = _mm256_add_epi16(whole, _mm256_maddubs_epi16(four, bytes));
      highs = _mm256_add_epi16(highs, _mm256_srai_epi16(sixteenfold, 4));
      // Or GCC puts off the additions, and runs out of registers.
      asm("" : "+x"(whole), "+x"(highs));
    }
  }
  const __m256i lows = _mm256_sub_epi16(whole, _mm256_slli_epi16(highs, 4));
  low = add(low, I32{_mm256_madd_epi16(lows, ones)});
  high = add(high, I32{_mm256_madd_epi16(highs, ones)});
}

SCR_INLINE inline void add_packed(const uint8_t* activations, const int8_t* weights, int count,
                                  I32& low, I32& high) {
  low = add(low, splat(int32_t{(count + 63) / 64 * -2 * INT16_MIN}));
  for (; count >= 64; count -= 64, activations += 64, weights += 64 * 8)
    add_packed_run(activations, weights, 64, low, high);
  if (count) add_packed_run(activations, weights, count, low, high);
}
