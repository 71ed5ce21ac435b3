#include "record/record.hpp"

#include <string_view>

#include "record/state.hpp"

namespace tilewright::record {
namespace {

constexpr std::string_view entry = "passed ";
constexpr std::string_view ending = "end\n";

std::string heading(const Key& key) {
  return "tilewright-selftest 1\ncard " + key.card + "\nbuild " + key.build + "\n";
}

}  // namespace

std::string path_of(const Key& key) {
  const std::string folder = state_folder();
  if (folder.empty() || key.card.empty() || key.build.empty()) return {};
  return folder + "/selftest/" + key.card.substr(0, 12) + "-" + key.build.substr(0, 12) + ".txt";
}

std::string text_of(const Key& key, const Kernels& passed) {
  std::string text = heading(key);
  for (const std::string& kernel : passed) text.append(entry).append(kernel).append("\n");
  return text.append(ending);
}

Kernels read(const Key& key) {
  const std::string text = contents_of(path_of(key), 1 << 16);
  if (!text.starts_with(heading(key))) return {};
  Kernels passed;
  std::string_view rest = std::string_view(text).substr(heading(key).size());
  while (rest != ending) {
    const std::size_t end = rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_", entry.size());
    if (!rest.starts_with(entry) || end == std::string_view::npos || rest[end] != '\n') return {};
    passed.emplace(rest.substr(entry.size(), end - entry.size()));
    rest.remove_prefix(end + 1);
  }
  return passed;
}

}  // namespace tilewright::record
