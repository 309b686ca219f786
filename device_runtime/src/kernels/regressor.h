inline F32 to_activation(F32 value) {
  return min(max(value, splat(0.0f)), splat(float{kMaxActivation}));
}

// The clamp to 0..127 is the ReLU. A linear layer's biases centre its outputs in that range.
void run_block(const Block& source, uint8_t* activations, float* results) {
  const Block block = source;
  const uint8_t* const inputs = activations + block.input;
  const uint8_t* panel = block.panels;
  for (int first = 0; first < block.output_count;
       first += kPanelWidth, panel += block.panel_bytes()) {
    const int8_t* weights = reinterpret_cast<const int8_t*>(panel);
    PanelSums sums;
    for (int i = 0; i < block.input_count; i += 16, weights += 16 * kPanelWidth)
      sums.add_16(inputs + i, weights);
    const float* const scales = reinterpret_cast<const float*>(weights);
    const float* const biases = scales + kPanelWidth;
    const F32 a = add(mul(to_float(sums.first_eight()), load(scales)), load(biases));
    const F32 b = add(mul(to_float(sums.last_eight()), load(scales + 8)), load(biases + 8));
    if (block.is_final) {
      store(a, results + block.output + first);
      store(b, results + block.output + first + 8);
    } else {
      store_as_bytes(to_activation(a), to_activation(b), activations + block.output + first);
    }
  }
}
