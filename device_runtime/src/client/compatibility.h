// Whether one model gives all that a program may rely on in another.
#pragma once

#include <string>

#include "scralign.h"

namespace scr {

// Empty if there is none.
std::string swap_objection(const scr_model* first, const scr_model* next);

}  // namespace scr
