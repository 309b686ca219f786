// portable.h's PanelSums and add_packed, with ARMv8.2's dot product.

struct PanelSums {
  int32x4_t sums[4] = {};

  template <int Lane>
  SCR_INLINE void add_4(int8x16_t activations, const int8_t*& weights) {
    const Bytes64 row = next_64(weights);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) sums[i] = vdotq_laneq_s32(sums[i], row.val[i], activations, Lane);
  }

  SCR_INLINE void add_16(const uint8_t* activations, const int8_t* weights) {
    const int8x16_t sixteen = vreinterpretq_s8_u8(vld1q_u8(activations));
    add_4<0>(sixteen, weights);
    add_4<1>(sixteen, weights);
    add_4<2>(sixteen, weights);
    add_4<3>(sixteen, weights);
  }
  I32 first_eight() const { return {sums[0], sums[1]}; }
  I32 last_eight() const { return {sums[2], sums[3]}; }
};

template <int Lane>
SCR_INLINE inline void add_packed_4(int8x16_t activations, int8x16_t first, int8x16_t second,
                                    I32& whole, I32& highs) {
  whole = {vdotq_laneq_s32(whole.first, first, activations, Lane),
           vdotq_laneq_s32(whole.second, second, activations, Lane)};
  highs = {vdotq_laneq_s32(highs.first, vshrq_n_s8(first, 4), activations, Lane),
           vdotq_laneq_s32(highs.second, vshrq_n_s8(second, 4), activations, Lane)};
}

SCR_INLINE inline void add_packed(const uint8_t* activations, const int8_t* weights, int count,
                                  I32& low, I32& high) {
  I32 highs = splat(int32_t{0});
  const auto add_16 = [&]() SCR_INLINE {
    const int8x16_t sixteen = vreinterpretq_s8_u8(load(advance(activations, 16)));
    const Bytes64 a = next_64(weights), b = next_64(weights);
    add_packed_4<0>(sixteen, a.val[0], a.val[1], low, highs);
    add_packed_4<1>(sixteen, a.val[2], a.val[3], low, highs);
    add_packed_4<2>(sixteen, b.val[0], b.val[1], low, highs);
    add_packed_4<3>(sixteen, b.val[2], b.val[3], low, highs);
    // Or GCC starts all the loads at once, and runs out of registers.
    asm volatile("" ::: "memory");
  };
  for (int left = count / 64; left > 0; --left) add_16(), add_16(), add_16(), add_16();
  for (int left = count / 16 % 4; left > 0; --left) add_16();
  low = {vmlsq_n_s32(low.first, highs.first, 16), vmlsq_n_s32(low.second, highs.second, 16)};
  high = {vaddq_s32(high.first, highs.first), vaddq_s32(high.second, highs.second)};
}
