#include "kernels/kernels.h"

namespace scr {
namespace {
#include "simd/portable.h"
// The primitives come first.
#include "kernels/all.h"
}  // namespace

std::optional<Kernels> portable_kernels() { return kernels_named("portable"); }

}  // namespace scr
