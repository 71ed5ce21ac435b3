#include "record/state.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

namespace tilewright::record {
namespace {

// The specification of these variables has a relative path ignored.
std::string folder_in(const char* variable) {
  const char* value = secure_getenv(variable);
  return value != nullptr && value[0] == '/' ? value : "";
}

}  // namespace

std::string state_folder() {
  if (const std::string state = folder_in("XDG_STATE_HOME"); !state.empty()) return state + "/tilewright";
  const std::string home = folder_in("HOME");
  return home.empty() ? home : home + "/.local/state/tilewright";
}

std::string contents_of(const std::string& path, std::size_t most_bytes) {
  const int file = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
  if (file < 0) return {};
  struct stat status {};
  const bool fits = fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
                    static_cast<std::size_t>(status.st_size) <= most_bytes;
  std::string text(fits ? status.st_size : 0, '\0');
  if (::read(file, text.data(), text.size()) != std::ssize(text)) text.clear();
  close(file);
  return text;
}

}  // namespace tilewright::record
