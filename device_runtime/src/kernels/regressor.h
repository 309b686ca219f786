inline F32 to_activation(F32 value) {
  return min(max(value, splat(0.0f)), splat(float{kMaxActivation}));
}

// The clamp to 0..127 is the ReLU. A linear layer's biases centre its outputs in that range.
SCR_INLINE inline void finish_panel(I32 first, I32 last, const int8_t* floats, bool is_final,
                                    ptrdiff_t output, uint8_t* activations, float* results) {
  const float* const scales = reinterpret_cast<const float*>(floats);
  const float* const biases = scales + kPanelWidth;
  const F32 a = add(mul(to_float(first), load(scales)), load(biases));
  const F32 b = add(mul(to_float(last), load(scales + 8)), load(biases + 8));
  if (is_final) {
    store(a, results + output);
    store(b, results + output + 8);
  } else {
    store_as_bytes(to_activation(a), to_activation(b), activations + output);
  }
}

// `input_count` is the block's, apart so that it may be a constant.
template <bool IsPacked>
SCR_INLINE inline void run_block(const Block block, int input_count, uint8_t* activations,
                                 float* results) {
  const uint8_t* const inputs = activations + block.input;
  const int8_t* weights = reinterpret_cast<const int8_t*>(block.panels);
  const I32 offset = splat(IsPacked ? -8 * sum_activations(inputs, input_count) : 0);
  ptrdiff_t output = block.output;
  do {
    if constexpr (IsPacked) {
      I32 low = offset, high = splat(int32_t{0});
      add_packed(inputs, weights, input_count, low, high);
      weights += input_count * (kPanelWidth / 2);
      finish_panel(low, high, weights, block.is_final, output, activations, results);
    } else {
      PanelSums sums;
      for (int i = 0; i < input_count; i += 16, weights += 16 * kPanelWidth)
        sums.add_16(inputs + i, weights);
      finish_panel(sums.first_eight(), sums.last_eight(), weights, block.is_final, output,
                   activations, results);
    }
    weights += 2 * kPanelWidth * sizeof(float);
  } while ((output += kPanelWidth) < block.output + block.output_count);
}

void run_network(const Network& network, uint8_t* activations, float* results) {
  for (const Block& block : network.blocks) {
    if (!block.is_packed) {
      run_block<false>(block, block.input_count, activations, results);
    } else if (block.input_count == kDescriptorBytes) {
      run_block<true>(block, kDescriptorBytes, activations, results);
    } else {
      run_block<true>(block, block.input_count, activations, results);
    }
  }
}
