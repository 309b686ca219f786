// Means of 2x2 pixels.
inline I16 means_at(const uint8_t* pixels, int stride) {
  return scale_down(sum_2x2(load(pixels), load(pixels + stride)), splat(int16_t{32768 / 4}));
}

void halve(const Plane& source, const Plane& target) {
  const Plane plane = source, half = target;
  for (int y = 0; y < half.height; ++y) {
    for (int x = 0; x < half.width; x += kVectorBytes) {
      const uint8_t* const pixels = plane.row(2 * y) + 2 * x;
      store(narrow(means_at(pixels, plane.stride), means_at(pixels + kVectorBytes, plane.stride)),
            half.row(y) + x);
    }
  }
}
