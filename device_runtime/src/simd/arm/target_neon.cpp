#include "kernels/kernels.h"

// On 32-bit ARM, GCC leaves NEON off unless it is asked, as a few ARMv7 processors lack it.
#if !defined(__ARM_NEON) && defined(__linux__) && defined(__ARM_FP) && __ARM_ARCH == 7 && \
    !defined(__clang__)
#define SCR_OPTIONAL_NEON
#include <sys/auxv.h>
SCR_BEGIN_TARGET("fpu=neon")
#endif

#if defined(__ARM_NEON) || defined(SCR_OPTIONAL_NEON)
#include <arm_neon.h>

namespace scr {
namespace {
#include "simd/arm/neon.h"
#include "simd/arm/neon_sums.h"
// The primitives come first.
#include "kernels/all.h"
constexpr Kernels kKernels = kernels_named("neon");
}  // namespace
}  // namespace scr
#endif

#ifdef SCR_OPTIONAL_NEON
SCR_END_TARGET
#endif

std::optional<scr::Kernels> scr::neon_kernels() {
#if defined(SCR_OPTIONAL_NEON)
  return getauxval(AT_HWCAP) & HWCAP_ARM_NEON ? std::optional(kKernels) : std::nullopt;
#elif defined(__ARM_NEON)
  return kKernels;
#else
  return std::nullopt;
#endif
}
