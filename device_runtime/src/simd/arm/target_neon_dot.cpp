// NEON, with ARMv8.2's dot product in the regressor.
#include "kernels/kernels.h"

#if defined(__aarch64__) && (defined(__linux__) || defined(__APPLE__))
#include <arm_neon.h>
#ifdef __APPLE__
#include <sys/sysctl.h>
#else
#include <sys/auxv.h>
#endif

#ifndef __ARM_FEATURE_DOTPROD
#ifdef __clang__
SCR_BEGIN_TARGET("dotprod")
#else
SCR_BEGIN_TARGET("arch=armv8.2-a+dotprod")
#endif
#define SCR_TARGET_BEGUN
#endif
namespace scr {
namespace {
#include "simd/arm/neon.h"
#include "simd/arm/neon_dot_sums.h"
// The primitives come first.
#include "kernels/regressor.h"
}  // namespace
}  // namespace scr
#ifdef SCR_TARGET_BEGUN
SCR_END_TARGET
#endif

static bool has_dot_product() {
#ifdef __APPLE__
  int has = 0;
  size_t size = sizeof has;
  return sysctlbyname("hw.optional.arm.FEAT_DotProd", &has, &size, nullptr, 0) == 0 && has;
#else
  return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#endif
}

std::optional<scr::Kernels> scr::neon_dot_kernels() {
  if (!has_dot_product()) return std::nullopt;
  return with_regressor(neon_kernels(), "neon-dot", run_network);
}
#else
std::optional<scr::Kernels> scr::neon_dot_kernels() { return std::nullopt; }
#endif
