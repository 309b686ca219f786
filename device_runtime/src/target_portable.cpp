#include "kernels.h"

namespace scr {
namespace {
#include "simd/portable.h"
// The primitives come first.
#include "kernels/all.h"
}  // namespace

const Kernels* portable_kernels() { return &kKernels; }

}  // namespace scr
