// portable.h's PanelSums and add_packed, in NEON without dot products.

struct PanelSums {
  // Two lanes for each output.
  int32x4_t pairs[8] = {};

  // Two products fit 16 bits, since activations have 7.
  SCR_INLINE void add_8(int8x16_t first, int8x16_t second, const int8_t* weights) {
    const Bytes64 a = load_64(weights), b = load_64(weights + 64);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      const int16x8_t low = vmlal_s8(vmull_s8(vget_low_s8(a.val[i]), vget_low_s8(first)),
                                     vget_low_s8(b.val[i]), vget_low_s8(second));
      const int16x8_t high = vmlal_s8(vmull_s8(vget_high_s8(a.val[i]), vget_high_s8(first)),
                                      vget_high_s8(b.val[i]), vget_high_s8(second));
      pairs[2 * i] = vpadalq_s16(pairs[2 * i], low);
      pairs[2 * i + 1] = vpadalq_s16(pairs[2 * i + 1], high);
    }
  }

  SCR_INLINE void add_16(const uint8_t* activations, const int8_t* weights) {
    const int32x4_t fours = vreinterpretq_s32_u8(vld1q_u8(activations));
    add_8(repeat<0>(fours), repeat<1>(fours), weights);
    // Or GCC starts all the products at once, and runs out of registers.
    asm volatile("" ::: "memory");
    add_8(repeat<2>(fours), repeat<3>(fours), weights + 128);
  }
  I32 first_eight() const { return {joined(0), joined(2)}; }
  I32 last_eight() const { return {joined(4), joined(6)}; }

  template <int Lane>
  static int8x16_t repeat(int32x4_t fours) {
    return vreinterpretq_s8_s32(vdupq_n_s32(vgetq_lane_s32(fours, Lane)));
  }
  SCR_INLINE int32x4_t joined(int first) const {
    const int32x4x2_t lanes = vuzpq_s32(pairs[first], pairs[first + 1]);
    return vaddq_s32(lanes.val[0], lanes.val[1]);
  }
};

// Four activations, repeated to fill what one multiplication reads.
#ifdef __aarch64__
using Four = int32x4_t;
inline int32x4x4_t load_fours(const int32_t* from) { return vld4q_dup_s32(from); }
SCR_INLINE inline void add_products(int16x8_t* sums, int8x16_t weights, Four four) {
  sums[0] = vmlal_s8(sums[0], vget_low_s8(weights), vget_low_s8(vreinterpretq_s8_s32(four)));
  sums[1] = vmlal_high_s8(sums[1], weights, vreinterpretq_s8_s32(four));
}
#else
using Four = int32x2_t;
inline int32x2x4_t load_fours(const int32_t* from) { return vld4_dup_s32(from); }
SCR_INLINE inline void add_products(int16x8_t* sums, int8x16_t weights, Four four) {
  sums[0] = vmlal_s8(sums[0], vget_low_s8(weights), vreinterpret_s8_s32(four));
  sums[1] = vmlal_s8(sums[1], vget_high_s8(weights), vreinterpret_s8_s32(four));
}
inline int32x4_t vpaddq_s32(int32x4_t a, int32x4_t b) {
  return vcombine_s32(vpadd_s32(vget_low_s32(a), vget_high_s32(a)),
                      vpadd_s32(vget_low_s32(b), vget_high_s32(b)));
}
#endif

// An output has four lanes, so 128 inputs fit in 16 bits. The sums of whole bytes wrap around,
// which does no harm to the low halves' that are taken from them.
SCR_INLINE inline void add_packed(const uint8_t* activations, const int8_t* weights, int count,
                                  I32& low, I32& high) {
  do {
    int16x8_t whole[4] = {}, highs[4] = {};
    const uint8_t* const end = activations + std::min(count, 128);
    do {
      const auto fours = load_fours(reinterpret_cast<const int32_t*>(activations));
#pragma GCC unroll 2
      for (int half = 0; half < 2; ++half, weights += 64) {
        const Bytes64 bytes = load_64(weights);
#pragma GCC unroll 4
        for (int i = 0; i < 4; ++i) {
          const Four four = fours.val[2 * half + i / 2];
          add_products(whole + i % 2 * 2, bytes.val[i], four);
          add_products(highs + i % 2 * 2, vshrq_n_s8(bytes.val[i], 4), four);
        }
      }
    } while ((activations += 16) < end);
    int32x4_t low_pairs[4], high_pairs[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      const uint16x8_t lows =
          vmlsq_n_u16(vreinterpretq_u16_s16(whole[i]), vreinterpretq_u16_s16(highs[i]), 16);
      low_pairs[i] = vreinterpretq_s32_u32(vpaddlq_u16(lows));
      high_pairs[i] = vpaddlq_s16(highs[i]);
    }
    low = {vaddq_s32(low.first, vpaddq_s32(low_pairs[0], low_pairs[1])),
           vaddq_s32(low.second, vpaddq_s32(low_pairs[2], low_pairs[3]))};
    high = {vaddq_s32(high.first, vpaddq_s32(high_pairs[0], high_pairs[1])),
            vaddq_s32(high.second, vpaddq_s32(high_pairs[2], high_pairs[3]))};
  } while ((count -= 128) > 0);
}
