// Included once for each target, inside its namespace and after its primitives.

constexpr int kVectorBytes = sizeof(U8);

#include "shuffle.h"
// What the others build on comes first.
#include "basift.h"
#include "gradients.h"
#include "grey.h"
#include "halve.h"
#include "regressor.h"
#include "sift.h"
#include "warp.h"

constexpr Kernels kernels_named(const char* name) {
  return {name,          copy_as_grey,     warp,
          halve,         map_gradients,    describe_gradients,
          describe_sift, bin_orientations, describe_basift,
          run_network};
}
