// portable.h's add_packed, over either VNNI's dot4.

SCR_INLINE inline void add_packed(const uint8_t* activations, const int8_t* weights, int count,
                                  I32& low, I32& high) {
  __v8si whole[4] = {}, lows[4] = {};
  for (const uint8_t* const end = activations + count; activations < end;) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i, activations += 4, weights += 32) {
      const __m256i four = _mm256_set1_epi32(load_four(activations)), bytes = load_raw(weights);
      whole[i] = dot4(whole[i], four, bytes);
      lows[i] = dot4(lows[i], four, _mm256_and_si256(bytes, _mm256_set1_epi8(15)));
    }
  }
  const __v8si all_lows = lows[0] + lows[1] + lows[2] + lows[3];
  low = add(low, I32{__m256i(all_lows)});
  high = add(high, I32{__m256i((whole[0] + whole[1] + whole[2] + whole[3] - all_lows) >> 4)});
}
