// portable.h's PanelSums and add_packed, in NEON without dot products.

// Four activations, repeated to fill what one multiplication reads.
#ifdef __aarch64__
using Four = int32x4_t;
inline int32x4x4_t load_fours(const uint8_t* from) {
  return vld4q_dup_s32(reinterpret_cast<const int32_t*>(from));
}
inline int8x8_t twice(Four four) { return vget_low_s8(vreinterpretq_s8_s32(four)); }
inline I16 upper_products(int8x16_t weights, Four four) {
  return vmull_high_s8(weights, vreinterpretq_s8_s32(four));
}
inline I16 add_upper_products(I16 sums, int8x16_t weights, Four four) {
  return vmlal_high_s8(sums, weights, vreinterpretq_s8_s32(four));
}
#else
using Four = int32x2_t;
inline int32x2x4_t load_fours(const uint8_t* from) {
  return vld4_dup_s32(reinterpret_cast<const int32_t*>(from));
}
inline int8x8_t twice(Four four) { return vreinterpret_s8_s32(four); }
inline I16 upper_products(int8x16_t weights, Four four) {
  return vmull_s8(vget_high_s8(weights), twice(four));
}
inline I16 add_upper_products(I16 sums, int8x16_t weights, Four four) {
  return vmlal_s8(sums, vget_high_s8(weights), twice(four));
}
inline int32x4_t vpaddq_s32(int32x4_t a, int32x4_t b) {
  return vcombine_s32(vpadd_s32(vget_low_s32(a), vget_high_s32(a)),
                      vpadd_s32(vget_low_s32(b), vget_high_s32(b)));
}
#endif

SCR_INLINE inline void add_products(I16* sums, int8x16_t weights, Four four) {
  sums[0] = vmlal_s8(sums[0], vget_low_s8(weights), twice(four));
  sums[1] = add_upper_products(sums[1], weights, four);
}

struct PanelSums {
  // Two lanes for each output.
  int32x4_t pairs[8] = {};

  // Two products fit 16 bits, since activations have 7.
  SCR_INLINE void add_8(Four first, Four second, const int8_t*& weights) {
#ifdef __aarch64__
    const Bytes64 a = next_64(weights), b = next_64(weights);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) add_four_outputs(pairs + 2 * i, a.val[i], first, b.val[i], second);
#else
    // There are too few registers to load them all at once.
    const int8_t* earlier = advance(weights, 64);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      add_four_outputs(pairs + 2 * i, vld1q_s8(advance(earlier, 16)), first,
                       vld1q_s8(advance(weights, 16)), second);
    }
#endif
  }

  SCR_INLINE void add_16(const uint8_t* activations, const int8_t* weights) {
    const auto fours = load_fours(activations);
    add_8(fours.val[0], fours.val[1], weights);
    // Or GCC starts all the products at once, and runs out of registers.
    asm volatile("" ::: "memory");
    add_8(fours.val[2], fours.val[3], weights);
  }
  I32 first_eight() const {
    return {vpaddq_s32(pairs[0], pairs[1]), vpaddq_s32(pairs[2], pairs[3])};
  }
  I32 last_eight() const {
    return {vpaddq_s32(pairs[4], pairs[5]), vpaddq_s32(pairs[6], pairs[7])};
  }

  SCR_INLINE static void add_four_outputs(int32x4_t* sums, int8x16_t a, Four first, int8x16_t b,
                                          Four second) {
    I16 products[] = {vmull_s8(vget_low_s8(a), twice(first)), upper_products(a, first)};
    add_products(products, b, second);
    sums[0] = vpadalq_s16(sums[0], products[0]);
    sums[1] = vpadalq_s16(sums[1], products[1]);
  }
};

// An output has four lanes, so 128 inputs fit in 16 bits. The sums of whole bytes wrap around,
// which does no harm to the low halves' that are taken from them.
SCR_INLINE inline void add_packed(const uint8_t* activations, const int8_t* weights, int count,
                                  I32& low, I32& high) {
  do {
    int16x8_t whole[4] = {}, highs[4] = {};
    const auto add_16 = [&]() SCR_INLINE {
      const auto fours = load_fours(advance(activations, 16));
#pragma GCC unroll 2
      for (int half = 0; half < 2; ++half) {
        const Bytes64 bytes = next_64(weights);
#pragma GCC unroll 4
        for (int i = 0; i < 4; ++i) {
          const Four four = fours.val[2 * half + i / 2];
          add_products(whole + i % 2 * 2, bytes.val[i], four);
          add_products(highs + i % 2 * 2, vshrq_n_s8(bytes.val[i], 4), four);
        }
      }
      asm volatile("" ::: "memory");
    };
    if (count >= 128) {
#pragma GCC unroll 8
      for (int i = 0; i < 8; ++i) add_16();
    } else {
      for (int i = 0; i < count; i += 16) add_16();
    }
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
