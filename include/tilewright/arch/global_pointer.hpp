// Where the compiler works out an address in global memory.
#pragma once

#include <tilewright/arch/thread.hpp>

namespace tilewright {
namespace arch {

// hold_register for a pointer, which is then still known to point into global memory.
template <class T>
TILEWRIGHT_DEVICE void hold_global_pointer([[maybe_unused]] T*& pointer) {
  TILEWRIGHT_PTX(SM75, asm volatile("" : "+l"(pointer)); __builtin_assume(__isGlobal(pointer)));
}

}  // namespace arch
}  // namespace tilewright
