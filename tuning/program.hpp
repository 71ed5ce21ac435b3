// How the programs of this folder end on an error.
#pragma once

#include <cstdio>
#include <exception>

namespace tilewright::fit {

// Returns the status of `run`. If that throws, it prints the message after the program's name, and returns 2.
inline int run_program(const char* name, int (*run)(int, char**), int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", name, error.what());
    return 2;
  }
}

}  // namespace tilewright::fit
