// portable.h's PanelSums and add_packed, with relaxed SIMD's dot product. Engines differ only where
// an activation is over 127, and none is.

inline v128_t dot4(v128_t sums, v128_t activations, v128_t weights) {
  return wasm_i32x4_relaxed_dot_i8x16_i7x16_add(weights, activations, sums);
}

struct PanelSums {
  v128_t sums[4] = {};

  SCR_INLINE void add_16(const uint8_t* activations, const int8_t* weights) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      const v128_t four = wasm_v128_load32_splat(activations + 4 * i);
#pragma GCC unroll 4
      for (int j = 0; j < 4; ++j)
        sums[j] = dot4(sums[j], four, wasm_v128_load(weights + 64 * i + 16 * j));
    }
  }
  I32 first_eight() const { return {sums[0], sums[1]}; }
  I32 last_eight() const { return {sums[2], sums[3]}; }
};

SCR_INLINE inline void add_packed(const uint8_t* activations, const int8_t* weights, int count,
                                  I32& low, I32& high) {
  v128_t whole[2] = {}, lows[2] = {};
  const uint8_t* const end = activations + count;
  do {
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      const v128_t four = wasm_v128_load32_splat(activations + 4 * i);
#pragma GCC unroll 2
      for (int j = 0; j < 2; ++j) {
        const v128_t bytes = wasm_v128_load(weights + 32 * i + 16 * j);
        whole[j] = dot4(whole[j], four, bytes);
        lows[j] = dot4(lows[j], four, wasm_v128_and(bytes, wasm_u8x16_splat(15)));
      }
    }
    weights += 128;
  } while ((activations += 16) < end);
  split_packed({whole[0], whole[1]}, {lows[0], lows[1]}, low, high);
}
