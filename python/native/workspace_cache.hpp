// Remembers the workspace sizes of earlier problems, because a query plans the whole launch.
#pragma once

#include <cstring>
#include <initializer_list>

#include "library.hpp"

namespace tilewright::python {

// A size depends on a pointer only through its alignment, and whether it is null.
inline void* alignment_of(const void* pointer) {
  return pointer == nullptr ? nullptr
                            : reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(pointer) % 256 + 256);
}

// Prepares the matrices of a key. It also clears their padding, which would tell equal keys apart.
inline void forget_addresses(std::initializer_list<tilewright_matrix*> matrices) {
  constexpr std::size_t used = offsetof(tilewright_matrix, type) + sizeof(tilewright_matrix::type);
  for (tilewright_matrix* matrix : matrices) {
    matrix->data = alignment_of(matrix->data);
    std::memset(reinterpret_cast<char*>(matrix) + used, 0, sizeof *matrix - used);
  }
}

// Raising it makes every remembered size stale.
inline int workspace_epoch = 0;

// The result of `query`, which runs only if the bytes of `key` have not been seen lately on this device. The
// GIL protects the cache.
template <class Key, class Query>
std::size_t cached_workspace_size(const Key& key, const Options& options, Query query) {
  struct Entry {
    std::string key, device;
    std::size_t bytes = 0;
    int epoch = 0;
  };
  static Entry entries[1024];
  const std::string_view text(reinterpret_cast<const char*>(&key), sizeof key);
  Entry& entry = entries[std::hash<std::string_view>{}(text) % std::size(entries)];
  if (entry.key != text || entry.device != options.get()->device || entry.epoch != workspace_epoch) {
    entry.bytes = query();
    entry.key = text;
    entry.epoch = workspace_epoch;
    entry.device = options.get()->device;
  }
  return entry.bytes;
}

}  // namespace tilewright::python
