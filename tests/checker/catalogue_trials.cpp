#include "checker/catalogue_trials.hpp"

#include <cstdio>
#include <cstdlib>

#include "gemm/random_trial.hpp"

namespace tilewright::test {
namespace {

using reference::Spec;

// Without guards, an operand ends where the checker's allocation does.
[[maybe_unused]] const int exact_sizes = setenv(exact_size_variable, "1", 1);

// A tile's rows and columns, and the elements of K in 128 bytes.
struct Tile {
  int m = 0, n = 0, k = 0;
};

struct Form {
  const char* choices;
  int sms;
  void (*shape)(Trial&, Spec&, Tile);
};

void resize(Spec& spec, int m, int n, int k, int batch = 1) {
  spec.m = m, spec.n = n, spec.k = k, spec.batch = batch;
}

// Where the operands may have them.
void add_block_scales(Spec& spec) {
  if (spec.scaling == TILEWRIGHT_UNSCALED && reference::is_fp8(spec.a.type))
    spec.scaling = TILEWRIGHT_SCALE_BLOCK128;
}

void misalign(Spec& spec) { spec.a.offset = spec.b.offset = 4, spec.a.padding = spec.b.padding = 1; }

// Few SMs give each block several tiles, so that its rings wrap and its buffers are used again.
const Form forms[] = {
    {"@cluster=1x1,transpose=0", 1,
     [](Trial&, Spec& s, Tile t) {
       resize(s, t.m + 9, 2 * t.n + 8, 5 * t.k / 2), s.has_bias = true, s.beta = 1;
     }},
    {"@cluster=2x1,transpose=0,reverse=1,lead=2", 2,
     [](Trial&, Spec& s, Tile t) { resize(s, t.m + 1, 75, 7 * t.k, 3), add_block_scales(s); }},
    {"@cluster=1x2,transpose=0", 2,
     [](Trial&, Spec& s, Tile t) { resize(s, 24, t.n + 8, 2 * t.k, 2), s.d.type = TILEWRIGHT_F32; }},
    {"@cluster=2x2,transpose=0", 4, [](Trial&, Spec& s, Tile t) { resize(s, t.m + 8, t.n + 8, 9 * t.k); }},
    // Shares of a tile that are no whole swizzle atoms, and blocks with no tile.
    {"@cluster=4x2,transpose=0", 8, [](Trial&, Spec& s, Tile t) { resize(s, 2 * t.m + 8, t.n, 2 * t.k); }},
    // Two clusters draw their tiles; and of four, one or more find none.
    {"@cluster=1x2,streamk=0,deal=1", 4, [](Trial&, Spec& s, Tile t) { resize(s, 8, 8, t.k, 7); }},
    {"@cluster=2x1,deal=1", 8,
     [](Trial&, Spec& s, Tile t) {
       resize(s, 8, 8, t.k, 5), s.grouping = TILEWRIGHT_GROUP_ROWS, s.offsets = {0, 0, 8, 8, 8};
     }},
    // A plain D by columns, and one in unaligned rows.
    {"@cluster=1x1,transpose=1", 1, [](Trial&, Spec& s, Tile t) { resize(s, 2 * t.n, 24, t.k); }},
    {"@cluster=1x1,transpose=0", 1,
     [](Trial&, Spec& s, Tile t) { resize(s, 19, t.n + 70, t.k), s.d.padding = 1; }},
    // An A along M, for more steps than any ring that reads it through registers has stages.
    {"@cluster=1x1,transpose=0", 1,
     [](Trial&, Spec& s, Tile t) { resize(s, 16, 8, 7 * t.k), s.a.column_major = true; }},
    {"@slices=3", 3, [](Trial&, Spec& s, Tile t) { resize(s, 9, 22, 5 * t.k), s.beta = 1; }},
    {"@streamk=1", 2, [](Trial&, Spec& s, Tile t) { resize(s, 19, 24, 7 * t.k, 3); }},
    {"@streamk=1", 4, [](Trial&, Spec& s, Tile t) { resize(s, 19, 24, 9 * t.k, 1); }},
    {"@split=2", 2,
     [](Trial&, Spec& s, Tile t) { resize(s, 16, t.n, 2 * t.k), s.activation = TILEWRIGHT_SWIGLU; }},
    {"@split=3", 3, [](Trial&, Spec& s, Tile t) { resize(s, 13, 40, 3 * t.k, 5); }},
    // No stage, whose loads would have waited for the kernel before.
    {"", 1, [](Trial&, Spec& s, Tile) { resize(s, 9, 16, 0), s.beta = 1; }},
    // More steps than any ring has stages.
    {"", 1, [](Trial&, Spec& s, Tile t) { resize(s, 5, 8, 19 * t.k + 8), add_block_scales(s); }},
    {"", 1,
     [](Trial& trial, Spec& s, Tile t) {
       resize(s, 21, 43, 3 * t.k + 5, 3), misalign(s), trial.has_workspace = false;
     }},
    {"", 2,
     [](Trial&, Spec& s, Tile t) {
       resize(s, 40, 72, t.k + 24), misalign(s);
       s.a.column_major = true, s.b.column_major = false;
     }},
    {"", 1,
     [](Trial&, Spec& s, Tile t) {
       resize(s, 61, 80, 2 * t.k, 4), add_block_scales(s);
       s.grouping = TILEWRIGHT_GROUP_ROWS, s.offsets = {7, 7, 40, 59}, s.activation = TILEWRIGHT_SWIGLU;
     }},
    {"", 1,
     [](Trial&, Spec& s, Tile t) {
       resize(s, 32, 64, 2 * t.k, 4);
       s.grouping = TILEWRIGHT_GROUP_DEPTH, s.offsets = {20, 20, 20, 2 * t.k};
       s.a.column_major = true, s.b.column_major = false;
     }},
    // Groups that start and end within blocks of scales, and one that lies within a single block.
    {"", 1,
     [](Trial&, Spec& s, Tile t) {
       resize(s, t.m, t.n, 8 * t.k, 4);
       s.grouping = TILEWRIGHT_GROUP_DEPTH, s.offsets = {t.k + 5, t.k + 70, t.k + 70, 8 * t.k - 9};
       s.scaling = TILEWRIGHT_SCALE_BLOCK1X128;
     }},
    {"", 1,
     [](Trial&, Spec& s, Tile t) {
       resize(s, 17, 136, t.k, 2);
       s.d.type = TILEWRIGHT_E4M3, s.output_scaling = TILEWRIGHT_SCALE_BLOCK128;
     }},
};

Tile tile_of(const std::string& kernel, const Spec& spec) {
  Tile tile{.k = spec.a.type == TILEWRIGHT_F32 ? 32 : spec.b.type == TILEWRIGHT_BF16 ? 64 : 128};
  if (kernel.starts_with("sm90_narrow")) tile.k = 256;
  for (size_t at = kernel.find('_'); at != std::string::npos; at = kernel.find('_', at + 1)) {
    if (std::sscanf(&kernel[at], "_%dx%d", &tile.m, &tile.n) == 2) return tile;
  }
  throw std::invalid_argument("the name " + kernel + " holds no tile");
}

// A plain trial for each arithmetic that the kernel accepts on the generation.
std::vector<Trial> accepted_by(const std::string& kernel, const std::string& generation) {
  std::vector<Trial> accepted;
  for (const Arithmetic arithmetic : all_arithmetics()) {
    Trial trial = plain_trial(arithmetic, kernel);
    trial.device = device_name(2, 1, generation);
    trial.spec.d.type = trial.spec.c.type = trial.spec.bias.type = TILEWRIGHT_BF16;
    if (is_accepted(trial)) accepted.push_back(trial);
  }
  return accepted;
}

}  // namespace

std::vector<Trial> trials_of(const std::string& kernel) {
  // A portable kernel takes turns between an old generation and one with dependent launch.
  const std::string family = kernel.substr(0, kernel.find('_'));
  const bool portable = family == "sm80" || family == "fma";
  std::vector<Trial> plain = accepted_by(kernel, portable ? "sm90" : family);
  // What a kernel takes only after a conversion comes later in the list than its own types.
  std::erase_if(plain, [scaled = plain.at(0).spec.scaling != TILEWRIGHT_UNSCALED](const Trial& trial) {
    return !scaled && trial.spec.scaling != TILEWRIGHT_UNSCALED;
  });

  std::vector<Trial> trials;
  for (const Form& form : forms) {
    const auto turn = static_cast<int>(trials.size());
    // Kernels whose blocks work in pairs need more SMs, and some refuse the choices.
    for (const int sms : {form.sms, 2 * form.sms}) {
      Trial trial = plain[turn % plain.size()];
      trial.device = device_name(sms, turn, !portable ? family : turn % 3 == 2 ? "sm80" : "sm90");
      trial.kernel += form.choices;
      form.shape(trial, trial.spec, tile_of(kernel, plain[0].spec));
      if (!is_accepted(trial) && &form == forms) trial.kernel = kernel;
      if (!is_accepted(trial)) continue;
      trial.has_workspace = trial.has_workspace || needs_workspace(trial);
      trials.push_back(trial);
      break;
    }
  }
  return trials;
}

}  // namespace tilewright::test
