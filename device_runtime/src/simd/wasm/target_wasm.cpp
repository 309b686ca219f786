// An engine refuses a whole module for one instruction that it lacks, so this is compiled once for
// each of two modules, and JavaScript chooses between them.
#include "kernels/kernels.h"

#ifdef __wasm_simd128__
#include <wasm_simd128.h>

namespace scr {
namespace {
#include "simd/wasm/simd128.h"
#ifdef __wasm_relaxed_simd__
#include "simd/wasm/relaxed_sums.h"
constexpr const char* kName = "wasm-relaxed";
#else
#include "simd/wasm/sums.h"
constexpr const char* kName = "wasm-simd";
#endif
// The primitives come first.
#include "kernels/all.h"
}  // namespace
}  // namespace scr

std::optional<scr::Kernels> scr::wasm_kernels() { return kernels_named(kName); }

// The portable kernels would be a third of a module, and never run. Only a test links them.
__attribute__((weak)) std::optional<scr::Kernels> scr::portable_kernels() { return std::nullopt; }
#else
std::optional<scr::Kernels> scr::wasm_kernels() { return std::nullopt; }
#endif
