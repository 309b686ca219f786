// portable.h's PanelSums, with AVX-512's dot product. One register holds a whole panel.

inline __v8si dot4(__v8si sums, __m256i activations, __m256i weights) {
  return __v8si(_mm256_dpbusd_epi32(__m256i(sums), activations, weights));
}

struct PanelSums {
  __v16si parts[4] = {};

  SCR_INLINE void add_16(const uint8_t* activations, const int8_t* weights) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      parts[i] = __v16si(_mm512_dpbusd_epi32(__m512i(parts[i]),
                                             _mm512_set1_epi32(load_four(activations + 4 * i)),
                                             _mm512_loadu_si512(weights + 64 * i)));
    }
  }
  I32 first_eight() const { return half(0); }
  I32 last_eight() const { return half(1); }

  SCR_INLINE I32 half(int index) const {
    const __v16si total = parts[0] + parts[1] + parts[2] + parts[3];
    return {load_raw(reinterpret_cast<const char*>(&total) + 32 * index)};
  }
};
