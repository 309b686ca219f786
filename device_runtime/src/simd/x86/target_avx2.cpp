#include "kernels/kernels.h"

#ifdef __x86_64__
#include <immintrin.h>

SCR_BEGIN_TARGET("avx2")
namespace scr {
namespace {
#include "simd/x86/avx2.h"
#include "simd/x86/avx2_sums.h"
// The primitives come first.
#include "kernels/all.h"
constexpr Kernels kKernels = kernels_named("avx2");
}  // namespace
}  // namespace scr
SCR_END_TARGET
#endif

std::optional<scr::Kernels> scr::avx2_kernels() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return kKernels;
#endif
  return std::nullopt;
}
