// The functions of <tilewright/experts.h>.
#include <tilewright/experts.h>

#include "gemm/boundary.hpp"
#include "linear/layer.hpp"

namespace tilewright::gemm_detail {
namespace {

tilewright_experts_problem checked_experts(const tilewright_experts_problem* given) {
  const tilewright_experts_problem p = checked("problem", given);
  check_extent("tokens", p.tokens);
  check_extent("top", p.top);
  check_extent("tokens times top", p.tokens * p.top);
  check_extent("hidden", p.hidden);
  check_extent("inner", p.inner);
  if (p.experts < 1 || p.experts > TILEWRIGHT_MOST_EXPERTS)
    unsupported("experts = {}; it must be from 1 to {}", p.experts, int{TILEWRIGHT_MOST_EXPERTS});
  if (p.index_bits != 32 && p.index_bits != 64) invalid("index_bits = {}; it must be 32 or 64", p.index_bits);
  if (reinterpret_cast<std::uintptr_t>(p.indices) % (p.index_bits / 8) != 0)
    invalid("indices = {} is not aligned", p.indices);
  if (p.reserved != 0) invalid("reserved = {}; it must be 0", p.reserved);
  if ((p.offsets == nullptr) != (p.pairs == nullptr) || (p.offsets == nullptr) != (p.slots == nullptr))
    invalid("offsets, pairs and slots must be given together");
  check_float_type("x", p.x);
  check_float_type("weights", p.weights);
  check_float_type("y", p.y, p.x.type, "x");
  return p;
}

// The two layers pass their slots through the workspace, where they are yet to be placed.
LinearRequest request_of(const tilewright_experts_problem& p, bool is_first) try {
  const tilewright_expert_weights& w = is_first ? p.gate_up : p.down;
  Arena unplaced(nullptr);
  tilewright_linear_problem layer;
  tilewright_linear_problem_init(&layer);
  layer.m = p.tokens * p.top;
  layer.n = !is_first ? p.hidden : is_gated(p.activation) ? 2 * p.inner : p.inner;
  layer.k = is_first ? p.hidden : p.inner;
  layer.weight = w.weight, layer.plain = w.plain, layer.plain_up = w.plain_up, layer.bias = w.bias;
  layer.x = is_first ? p.x : unplaced.take_matrix(0, p.inner, p.x.type);
  layer.y = unplaced.take_matrix(0, is_first ? p.inner : p.hidden, p.x.type);
  layer.batch_invariant = p.batch_invariant;
  if (is_first) layer.activation = p.activation, layer.preactivation = p.preactivation;
  LinearRequest request(layer, static_cast<int>(p.experts));
  request.groups.top = is_first ? static_cast<int>(p.top) : 0;
  return request;
} catch (const Failure& failure) {
  throw Failure(failure.status(), fmt::format("{}: {}", is_first ? "gate_up" : "down", failure.what()));
}

// A checked request, with its device current.
class ExpertsCall {
 public:
  ExpertsCall(const tilewright_experts_problem* problem, const tilewright_options* options)
      : p_(checked_experts(problem)),
        options_(options_or_defaults(options)),
        device_(options_.device),
        requests_{request_of(p_, true), request_of(p_, false)} {
    for (int i = 0; i < 2; ++i) {
      if (requests_[i].m > 0 && requests_[i].n > 0) layers_[i].emplace(requests_[i], options_, *device_);
    }
  }

  std::size_t workspace_bytes() {
    Arena counter(nullptr);
    lay_out(counter);
    // The layers run in turn, so each has all the rest.
    std::size_t most = workspace_size(counter);
    for (const std::optional<Layer>& layer : layers_) {
      Arena rest = counter;
      if (layer) layer->count(rest);
      most = std::max(most, workspace_size(rest));
    }
    return most;
  }

  void run() {
    check_memory();
    Arena workspace = workspace_of(options_, workspace_bytes());
    const Routing routing = lay_out(workspace);
    if (sorts()) launch_routing(routing, options_.stream);
    for (const std::optional<Layer>& layer : layers_) {
      Arena rest = workspace;
      if (layer) layer->run(rest);
    }
    if (p_.tokens * p_.hidden == 0) return;
    launch_sum_slots({requests_[1].y, p_.weights, p_.y, routing.slots, static_cast<int>(p_.tokens),
                      static_cast<int>(p_.top), static_cast<int>(p_.hidden), requests_[1].groups.unsorted},
                     options_.stream);
  }

 private:
  std::int64_t count() const { return p_.tokens * p_.top; }

  bool is_on(int layer, LinearRoute route) const {
    return layers_[layer] && layers_[layer]->plan().route == route;
  }

  bool sorts() const {
    const auto reads_indices = [&](int i) {
      return is_on(i, LinearRoute::mma_sync) && !layers_[i]->copies_x();
    };
    return p_.tokens != 1 || p_.top > p_.experts || p_.offsets != nullptr ||
           p_.preactivation.data != nullptr || !reads_indices(0) || !reads_indices(1);
  }

  Routing lay_out(Arena& workspace) {
    const auto given_or_own = [&](std::int32_t* given, std::int64_t size) {
      return given != nullptr ? given : workspace.take<std::int32_t>(size);
    };
    Routing job{.indices = {p_.indices, static_cast<int>(p_.experts), p_.index_bits == 64},
                .offsets = given_or_own(p_.offsets, p_.experts),
                .pairs = given_or_own(p_.pairs, count()),
                .slots = given_or_own(p_.slots, count()),
                .block_counts = workspace.take<std::int32_t>(routing_blocks(count()) * (p_.experts + 1)),
                .tiles = {},
                .count = static_cast<int>(count())};
    for (int i = 0; i < 2; ++i) {
      LinearRequest& r = requests_[i];
      r.y = workspace.take_matrix(count(), r.columns(), p_.x.type);
      if (layers_[i] && layers_[i]->plan().route != LinearRoute::gemm) {
        const Partition& partition = layers_[i]->plan().partition;
        job.tiles[i] = {workspace.take<TokenTile>(partition.token_tiles), partition.token_tiles,
                        partition.tile_tokens};
      }
      r.groups.offsets = job.offsets, r.groups.pairs = job.pairs, r.groups.tiles = job.tiles[i];
      if (!sorts()) r.groups.unsorted = job.indices;
    }
    requests_[1].x = requests_[0].y;
    requests_[1].groups.is_settled = is_on(0, LinearRoute::mma_sync) || is_on(0, LinearRoute::wgmma);
    return job;
  }

  void check_memory() const {
    Operands operands(options_);
    operands.reads({"x", p_.x, p_.tokens, p_.hidden, 1});
    operands.reads(integers_at("indices", p_.indices, count() * p_.index_bits / 32));
    operands.reads({"weights", p_.weights, p_.tokens, p_.top, 1});
    for (const LinearRequest& request : requests_) request.add_weights(operands);
    operands.writes({"y", p_.y, p_.tokens, p_.hidden, 1});
    if (p_.preactivation.data != nullptr)
      operands.writes({"preactivation", p_.preactivation, count(), requests_[0].n, 1});
    if (p_.offsets != nullptr) {
      operands.writes(integers_at("offsets", p_.offsets, p_.experts));
      operands.writes(integers_at("pairs", p_.pairs, count()));
      operands.writes(integers_at("slots", p_.slots, count()));
    }
    operands.check(*device_);
  }

  tilewright_experts_problem p_;
  tilewright_options options_;
  CurrentDevice device_;
  LinearRequest requests_[2];
  std::optional<Layer> layers_[2];
};

void sum_slots(const tilewright_slot_sum_problem& p, const tilewright_options& options) {
  check_extent("tokens", p.tokens);
  check_extent("top", p.top);
  check_extent("tokens times top", p.tokens * p.top);
  check_extent("columns", p.columns);
  check_float_type("values", p.values);
  check_float_type("y", p.y, p.values.type, "values");
  Operands operands(options);
  operands.reads({"values", p.values, p.tokens * p.top, p.columns, 1});
  operands.reads(integers_at("slots", p.slots, p.tokens * p.top));
  if (p.weights.data != nullptr) {
    check_float_type("weights", p.weights);
    operands.reads({"weights", p.weights, p.tokens, p.top, 1});
  }
  operands.writes({"y", p.y, p.tokens, p.columns, 1});
  const CurrentDevice device(options.device);
  operands.check(*device);
  if (p.tokens * p.columns == 0) return;
  launch_sum_slots({p.values, p.weights, p.y, p.slots, static_cast<int>(p.tokens), static_cast<int>(p.top),
                    static_cast<int>(p.columns)},
                   options.stream);
}

}  // namespace
}  // namespace tilewright::gemm_detail

using namespace tilewright::gemm_detail;

tilewright_status tilewright_experts(const tilewright_experts_problem* problem,
                                     const tilewright_options* options) {
  return guarded([&] { ExpertsCall(problem, options).run(); });
}

tilewright_status tilewright_experts_workspace_size(const tilewright_experts_problem* problem,
                                                    const tilewright_options* options, size_t* bytes) {
  return guarded([&] {
    if (bytes == nullptr) invalid("bytes is a null pointer");
    *bytes = ExpertsCall(problem, options).workspace_bytes();
  });
}

tilewright_status tilewright_sum_slots(const tilewright_slot_sum_problem* problem,
                                       const tilewright_options* options) {
  return guarded([&] { sum_slots(checked("problem", problem), options_or_defaults(options)); });
}
