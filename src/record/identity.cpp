#include "record/identity.hpp"

#include <link.h>

#include <cstdint>
#include <cstring>
#include <span>

#if TILEWRIGHT_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

namespace tilewright::record {
namespace {

std::string hexadecimal(std::span<const char> bytes) {
  std::string text;
  for (const char byte : bytes) {
    for (const int shift : {4, 0}) text += "0123456789abcdef"[static_cast<unsigned char>(byte) >> shift & 15];
  }
  return text;
}

// `notes` is an ELF segment of notes: each a header, a name and a payload, padded to `alignment`.
std::string build_id_in(std::span<const char> notes, std::size_t alignment) {
  const auto padded = [&](std::size_t bytes) { return (bytes + alignment - 1) / alignment * alignment; };
  ElfW(Nhdr) note{};
  for (std::size_t at = 0; at + sizeof note <= notes.size();) {
    std::memcpy(&note, &notes[at], sizeof note);
    const std::size_t payload = at + padded(sizeof note + note.n_namesz);
    if (payload + note.n_descsz > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
        std::memcmp(&notes[at + sizeof note], "GNU", 4) == 0)
      return hexadecimal(notes.subspan(payload, note.n_descsz));
    at = payload + padded(note.n_descsz);
  }
  return {};
}

struct BuildSearch {
  std::uintptr_t address;
  std::string id;
};

int search_object(dl_phdr_info* object, std::size_t /*size*/, void* state) {
  auto& search = *static_cast<BuildSearch*>(state);
  const std::span segments(object->dlpi_phdr, object->dlpi_phnum);
  bool holds = false;
  for (const ElfW(Phdr) & segment : segments)
    holds |=
        segment.p_type == PT_LOAD && search.address - object->dlpi_addr - segment.p_vaddr < segment.p_memsz;
  if (!holds) return 0;
  for (const ElfW(Phdr) & segment : segments) {
    if (segment.p_type != PT_NOTE || !search.id.empty()) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers
    const auto* start = reinterpret_cast<const char*>(object->dlpi_addr + segment.p_vaddr);
    search.id = build_id_in({start, segment.p_memsz}, segment.p_align == 8 ? 8 : 4);
  }
  return 1;
}

}  // namespace

std::string identify_build(const void* address) {
  BuildSearch search{reinterpret_cast<std::uintptr_t>(address), {}};
  dl_iterate_phdr(search_object, &search);
  return search.id;
}

#if TILEWRIGHT_WITH_CUDA

std::optional<Gpu> identify_gpu(int ordinal) {
  cudaDeviceProp card{};
  int driver = 0;
  if (cudaGetDeviceProperties(&card, ordinal) != cudaSuccess ||
      cudaDriverGetVersion(&driver) != cudaSuccess) {
    cudaGetLastError();  // or the next launch would report it
    return std::nullopt;
  }
  using std::to_string;
  const auto release = [](int version) {
    return to_string(version / 1000) + "." + to_string(version % 1000 / 10);
  };
  return Gpu{hexadecimal(card.uuid.bytes),
             std::string(card.name) + ", compute capability " + to_string(card.major) + "." +
                 to_string(card.minor) + ", " + to_string(card.multiProcessorCount) +
                 " SMs; driver for CUDA " + release(driver) + ", built with CUDA " + release(CUDART_VERSION),
             card.multiProcessorCount, card.name};
}

#else

std::optional<Gpu> identify_gpu(int /*ordinal*/) { return std::nullopt; }

#endif

}  // namespace tilewright::record
