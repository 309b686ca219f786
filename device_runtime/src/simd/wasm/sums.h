// portable.h's PanelSums and add_packed, in SIMD128.

// Four activations as words, twice over.
inline v128_t load_four(const uint8_t* activations) {
  return wasm_u16x8_extend_low_u8x16(wasm_v128_load32_splat(activations));
}

// The sums of neighbouring lanes, through a and then b.
inline v128_t add_neighbours(v128_t a, v128_t b) {
  return wasm_i32x4_add(wasm_i32x4_shuffle(a, b, 0, 2, 4, 6), wasm_i32x4_shuffle(a, b, 1, 3, 5, 7));
}
SCR_INLINE inline I32 add_neighbours(const v128_t* pairs) {
  return {add_neighbours(pairs[0], pairs[1]), add_neighbours(pairs[2], pairs[3])};
}

struct PanelSums {
  // Two lanes for each output.
  v128_t pairs[8] = {};

  SCR_INLINE void add_16(const uint8_t* activations, const int8_t* weights) {
    // Unrolled, the additions are reordered, and the engine runs out of registers.
#pragma GCC unroll 1
    for (int i = 0; i < 4; ++i) {
      const v128_t four = load_four(activations + 4 * i);
#pragma GCC unroll 8
      for (int j = 0; j < 8; ++j) {
        const v128_t eight = wasm_i16x8_load8x8(weights + 64 * i + 8 * j);
        pairs[j] = wasm_i32x4_add(pairs[j], wasm_i32x4_dot_i16x8(eight, four));
      }
    }
  }
  I32 first_eight() const { return add_neighbours(pairs); }
  I32 last_eight() const { return add_neighbours(pairs + 4); }
};

// An output has four lanes of low halves, so 128 inputs fit in 16 bits. It has no shift in its
// loop, since each costs Safari's engine four instructions.
SCR_INLINE inline void add_packed(const uint8_t* activations, const int8_t* weights, int count,
                                  I32& low, I32& high) {
  do {
    v128_t whole[4] = {}, lows[4] = {};
    const uint8_t* const end = activations + std::min(count, 128);
#pragma GCC unroll 1
    do {
      const v128_t four = load_four(activations);
#pragma GCC unroll 4
      for (int j = 0; j < 4; ++j) {
        const v128_t eight = wasm_i16x8_load8x8(weights + 8 * j);
        whole[j] = wasm_i32x4_add(whole[j], wasm_i32x4_dot_i16x8(eight, four));
        lows[j] = wasm_i16x8_add(lows[j], wasm_i16x8_mul(wasm_v128_and(eight, words(15)), four));
      }
      weights += 32;
    } while ((activations += 4) != end);
#pragma GCC unroll 4
    for (v128_t& sums : lows) sums = wasm_u32x4_extadd_pairwise_u16x8(sums);
    split_packed(add_neighbours(whole), add_neighbours(lows), low, high);
  } while ((count -= 128) > 0);
}
