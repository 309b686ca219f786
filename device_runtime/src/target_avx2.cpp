#include "kernels.h"

#ifdef __x86_64__
#include <immintrin.h>

// Pragmas and not compiler flags, so that shared inline functions stay runnable on any processor
// and builds without per-file flags work.
#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2"))), apply_to = function)
#else
#pragma GCC push_options
#pragma GCC target("avx2")
#endif

namespace scr {
namespace {
#include "simd/avx2.h"
// The primitives come first.
#include "kernels/all.h"
}  // namespace
}  // namespace scr

#ifdef __clang__
#pragma clang attribute pop
#else
#pragma GCC pop_options
#endif

const scr::Kernels* scr::avx2_kernels() {
  return __builtin_cpu_supports("avx2") ? &kKernels : nullptr;
}
#else
const scr::Kernels* scr::avx2_kernels() { return nullptr; }
#endif
