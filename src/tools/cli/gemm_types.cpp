// The types of a GEMM. Those that the request leaves open follow its files, as in NumPy.
#include "tools/cli/gemm.hpp"
#include "tools/cli/outcome.hpp"

namespace tilewright::cli {
namespace {

using reference::Role;

// The library's type for a file's elements. Types that it lacks become f32.
int32_t type_of(const Source& source) {
  switch (source.element()) {
    case io::Element::boolean:
    case io::Element::i8: return TILEWRIGHT_INT8;
    case io::Element::e2m1: return TILEWRIGHT_E2M1;
    case io::Element::e4m3: return TILEWRIGHT_E4M3;
    case io::Element::e5m2: return TILEWRIGHT_E5M2;
    case io::Element::f16: return TILEWRIGHT_F16;
    case io::Element::bf16: return TILEWRIGHT_BF16;
    default: return TILEWRIGHT_F32;
  }
}

// The narrowest of bf16, f16 and f32 that holds the values of all these files. Either 16-bit type holds any
// element of 8 bits but a ue8m0, and integers alone become f32.
int32_t common_float(const Sources& sources, const std::vector<Role>& roles) {
  bool f16 = false, bf16 = false, narrow = false;
  for (const Role role : roles) {
    if (!sources[role]) continue;
    const int32_t type = type_of(*sources[role]);
    if (type == TILEWRIGHT_F32 && sources[role]->element() != io::Element::u8) return TILEWRIGHT_F32;
    f16 = f16 || type == TILEWRIGHT_F16;
    bf16 = bf16 || type == TILEWRIGHT_BF16;
    narrow = narrow || reference::is_narrow(type);
  }
  if (f16) return bf16 ? TILEWRIGHT_F32 : TILEWRIGHT_F16;
  return bf16 || narrow ? TILEWRIGHT_BF16 : TILEWRIGHT_F32;
}

std::pair<int32_t, int32_t> operand_types(const GemmRequest& request, const Sources& sources) {
  if (request.input_type || !request.random.empty()) {
    const int32_t a = request.input_type.value_or(TILEWRIGHT_BF16);
    return {a, request.b_type.value_or(a)};
  }
  const int32_t a = type_of(*sources[Role::a]), b = request.b_type.value_or(type_of(*sources[Role::b]));
  const bool scaled = request.scaling != TILEWRIGHT_UNSCALED;
  if (reference::is_narrow(b)) {
    // Under a scaling, a narrow A without scales would be quantised again. bf16 holds it exactly.
    if (reference::is_narrow(a) && (!scaled || sources[Role::scale_a])) return {a, b};
    // The only wide A that the library multiplies by a narrow B is bf16.
    if (request.b_type || (scaled && !sources[Role::scale_a])) return {TILEWRIGHT_BF16, b};
  }
  if (a == TILEWRIGHT_INT8 && b == TILEWRIGHT_INT8) return {a, b};
  const int32_t common = common_float(sources, {Role::a, Role::b});
  return {common, common};
}

int32_t output_type(const GemmRequest& request, const Sources& sources, int32_t input) {
  const bool scaled = request.scaling != TILEWRIGHT_UNSCALED;
  if (request.input_type || !request.random.empty()) {
    if (input == TILEWRIGHT_INT8) return scaled ? TILEWRIGHT_BF16 : TILEWRIGHT_INT32;
    return reference::is_narrow(input) ? TILEWRIGHT_BF16 : input;
  }
  if (input == TILEWRIGHT_INT8) {
    const auto whole = [&](Role role) { return !sources[role] || sources[role]->holds_integers(); };
    const float beta = request.beta.value_or(0);
    const bool exact = !scaled && request.alpha == 1 && (beta == 0 || beta == 1) &&
                       request.activation <= TILEWRIGHT_RELU && whole(Role::c) && whole(Role::bias);
    return exact ? TILEWRIGHT_INT32 : TILEWRIGHT_F32;
  }
  std::vector roles{Role::a, Role::c, Role::bias};
  if (!request.b_type) roles.push_back(Role::b);
  return common_float(sources, roles);
}

void check_types(const GemmRequest& request, const GemmTypes& types) {
  const bool scaled = request.scaling != TILEWRIGHT_UNSCALED, narrow_b = reference::is_narrow(types.b);
  const bool narrow = reference::is_narrow(types.a), vectors = reference::vector_span(request.scaling) > 0;
  refuse_unless(!narrow_b || narrow || types.a == TILEWRIGHT_BF16,
                "--b-dtype needs a --dtype of bf16, FP8, FP6 or FP4");
  refuse_unless(!vectors || narrow || narrow_b,
                "--scaling mx and nvfp4 need a --dtype or a --b-dtype of FP8, FP6 or FP4");
  refuse_unless(!scaled || narrow || narrow_b || (!request.scale_a.empty() && !request.scale_b.empty()),
                "--scaling needs --dtype e4m3 or e5m2, or else both --scale-a and --scale-b");
  refuse_unless(!vectors || narrow || request.scale_a.empty(),
                "--scale-a is given, but with mx and nvfp4 a bf16 A has no scales");
  refuse_unless(request.precision != TILEWRIGHT_PRECISION_FAST || reference::is_fp8(types.a),
                "--fast-accumulation needs --dtype e4m3 or e5m2");
  if (reference::is_block_scaling(request.scaling)) {
    refuse_unless(reference::is_fp8(types.a) && reference::is_fp8(types.b),
                  "--scaling block128 and block1x128 need both operands in FP8; --dtype e4m3 quantises one "
                  "that has no scales");
  }
}

}  // namespace

GemmTypes choose_types(const GemmRequest& request, const Sources& sources) {
  const auto [a, b] = operand_types(request, sources);
  const GemmTypes types{a, b, request.output_type.value_or(output_type(request, sources, a))};
  check_types(request, types);
  return types;
}

}  // namespace tilewright::cli
