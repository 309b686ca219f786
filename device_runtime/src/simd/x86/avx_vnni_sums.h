// portable.h's PanelSums, with AVX-VNNI's dot product.

inline __v8si dot4(__v8si sums, __m256i activations, __m256i weights) {
  return __v8si(_mm256_dpbusd_avx_epi32(__m256i(sums), activations, weights));
}

struct PanelSums {
  // Eight sums in flight hide its latency. As __m256i, GCC would copy each at every step.
  __v8si low[4] = {}, high[4] = {};

  static I32 total(const __v8si (&parts)[4]) {
    return {__m256i(parts[0] + parts[1] + parts[2] + parts[3])};
  }

  SCR_INLINE void add_16(const uint8_t* activations, const int8_t* weights) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      const __m256i four = _mm256_set1_epi32(load_four(activations + 4 * i));
      low[i] = dot4(low[i], four, load_raw(weights + 64 * i));
      high[i] = dot4(high[i], four, load_raw(weights + 64 * i + 32));
    }
  }
  I32 first_eight() const { return total(low); }
  I32 last_eight() const { return total(high); }
};
