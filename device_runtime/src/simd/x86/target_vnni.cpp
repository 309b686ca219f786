// AVX2, with a dot product in the regressor.
#include "kernels/kernels.h"

#if defined(__x86_64__) && __has_include(<avxvnniintrin.h>)
#include <cpuid.h>
#include <immintrin.h>

namespace scr {
namespace {

SCR_BEGIN_TARGET("avx2,avxvnni")
namespace avx {
#include "simd/x86/avx2.h"
#include "simd/x86/avx_vnni_sums.h"
#include "simd/x86/vnni_packed.h"
// The primitives come first.
#include "kernels/regressor.h"
}  // namespace avx
SCR_END_TARGET

SCR_BEGIN_TARGET("avx2,avx512f,avx512vl,avx512vnni")
namespace avx512 {
#include "simd/x86/avx2.h"
#include "simd/x86/avx512_vnni_sums.h"
#include "simd/x86/vnni_packed.h"
// The primitives come first.
#include "kernels/regressor.h"
}  // namespace avx512
SCR_END_TARGET

// Before its release 19, Clang's __builtin_cpu_supports does not know this one.
bool has_avx_vnni() {
  unsigned features, unused;
  return __get_cpuid_count(7, 1, &features, &unused, &unused, &unused) && features & 1 << 4;
}

}  // namespace

std::optional<Kernels> avx_vnni_kernels() {
  if (!has_avx_vnni()) return std::nullopt;
  return with_regressor(avx2_kernels(), "avx-vnni", avx::run_network);
}

std::optional<Kernels> avx512_vnni_kernels() {
  // Those without VBMI are older, and slow their clock for instructions this wide.
  if (!__builtin_cpu_supports("avx512vnni") || !__builtin_cpu_supports("avx512vbmi"))
    return std::nullopt;
  return with_regressor(avx2_kernels(), "avx512-vnni", avx512::run_network);
}

}  // namespace scr
#else
std::optional<scr::Kernels> scr::avx_vnni_kernels() { return std::nullopt; }
std::optional<scr::Kernels> scr::avx512_vnni_kernels() { return std::nullopt; }
#endif
