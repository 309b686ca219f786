// Transposes a byte matrix of 2^Rounds rows that is spread over one half of Count vectors, and
// likewise the one in the other halves. Each round of zips rotates a byte's index left by one bit.
template <int Rounds, int Count>
SCR_INLINE inline void transpose_halves(U8 (&vectors)[Count]) {
  U8 zipped[Count];
#pragma GCC unroll 8
  for (int i = 0; i < Count / 2; ++i) {
    zipped[2 * i] = zip_low(vectors[i], vectors[Count / 2 + i]);
    zipped[2 * i + 1] = zip_high(vectors[i], vectors[Count / 2 + i]);
  }
  if constexpr (Rounds > 1) transpose_halves<Rounds - 1>(zipped);
#pragma GCC unroll 16
  for (int i = 0; i < Count; ++i) vectors[i] = zipped[i];
}

// 16 rows of one vector.
SCR_INLINE inline void transpose_tile(const uint8_t* from, ptrdiff_t from_stride, uint8_t* to,
                                      ptrdiff_t to_stride) {
  // The even and the odd rows meet only in the last round, which spares registers.
  U8 even[8], odd[8];
#pragma GCC unroll 8
  for (int i = 0; i < 8; ++i) even[i] = load(from + 2 * i * from_stride);
  transpose_halves<3>(even);
#pragma GCC unroll 8
  for (int i = 0; i < 8; ++i) odd[i] = load(from + (2 * i + 1) * from_stride);
  transpose_halves<3>(odd);
#pragma GCC unroll 16
  for (int i = 0; i < 16; ++i) {
    store_halves(i % 2 ? zip_high(even[i / 2], odd[i / 2]) : zip_low(even[i / 2], odd[i / 2]),
                 to + i * to_stride, to + (16 + i) * to_stride);
  }
}
