#include "linear/experts_trial.hpp"

#include <fmt/format.h>

#include <random>
#include <tilewright/experts.hpp>

#include "linear/region.hpp"
#include "reference/random.hpp"
#include "reference/tolerance.hpp"

namespace tilewright::test {
namespace {

// One layer of all experts.
struct Stack {
  std::int64_t n, k;
  Region source{}, memory{}, dense{};
  Weight weight{};

  tilewright_matrix batched(const Region& region) const {
    tilewright_matrix matrix = region.device();
    matrix.batch_stride = n * k;
    return matrix;
  }
};

class ExpertsRun {
 public:
  explicit ExpertsRun(const ExpertsTrial& trial) : t_(trial), slots_count_(t_.tokens * t_.top) {
    std::uint64_t drawn = 0;
    const auto random = [&](Region& region, std::int32_t type, std::int64_t rows, std::int64_t columns,
                            double size) {
      (region = Region(type, rows, columns)).fill([&](auto, auto) {
        return size * reference::normal(reference::random_bits(t_.seed, ++drawn));
      });
    };
    random(x_, TILEWRIGHT_BF16, t_.tokens, t_.hidden, 1);
    random(weights_, TILEWRIGHT_F32, t_.tokens, t_.top, 1);
    random(incoming_, TILEWRIGHT_BF16, slots_count_, t_.hidden, 1);
    for (Stack& stack : stacks_) {
      random(stack.source, TILEWRIGHT_BF16, t_.experts * stack.n, stack.k,
             1 / sqrt(static_cast<double>(stack.k)));
      if (t_.format != 0) stack.dense = Region(TILEWRIGHT_F32, t_.experts * stack.n, stack.k);
    }
    (indices_ = Region(TILEWRIGHT_INT32, t_.tokens, t_.top)).fill([&](auto, auto) {
      return floor(pow(reference::uniform(reference::random_bits(t_.seed, ++drawn)), t_.skew) *
                   (static_cast<double>(t_.experts) + 0.5));
    });
  }

  std::string run() {
    std::size_t needed = 0;
    const auto need = [&](std::size_t bytes) { needed = std::max(needed, bytes); };
    on_device(0, [&](const GemmOptions& options) {
      for_each_source([&](Stack& stack, const WeightSource& source) {
        std::size_t bytes = 0;
        must(describe_weight(source, options, stack.weight, bytes));
        stack.memory = Region(TILEWRIGHT_INT8, 1, static_cast<std::int64_t>(stack.weight.bytes));
        need(bytes);
      });
      std::size_t forward_bytes = 0, backward_bytes = 0;
      must(experts_workspace_size(forward(), options, forward_bytes));
      must(Status(tilewright_activation_gradient_workspace_size(&backward(), &options, &backward_bytes)));
      need(forward_bytes), need(backward_bytes);
    });
    on_device(needed, [&](const GemmOptions& options) {
      for_each_source([&](Stack& stack, const WeightSource& source) {
        stack.weight.data = stack.memory.device().data;
        must(prepare_weight(source, options, stack.weight));
        must(dequantize(stack.weight, stack.batched(stack.dense), options));
      });
      must(run_experts(forward(), options));
      if (t_.trains) must(Status(tilewright_activation_gradient(&backward(), &options)));
    });
    for (const Region* region : {&y_, &preactivation_, &offsets_, &pairs_, &slots_, &gradient_, &dots_}) {
      if (region->has_stray_write()) return "a byte outside a matrix was written";
    }
    return find_fault();
  }

 private:
  template <class Use>
  void for_each_source(Use use) {
    for (Stack& stack : stacks_) {
      const tilewright_tensor tensor{
          "weight", "BF16", stack.source.device().data, 3, {t_.experts, stack.n, stack.k}};
      WeightSource source(&tensor, 1);
      source.format = t_.format;
      if (t_.format != 0) use(stack, source);
    }
  }

  template <class Enqueue>
  void on_device(std::size_t bytes, Enqueue enqueue) {
    std::vector<Region*> all = {&x_,       &weights_, &indices_, &incoming_, &y_,   &preactivation_,
                                &offsets_, &pairs_,   &slots_,   &gradient_, &dots_};
    for (Stack& stack : stacks_) all.insert(all.end(), {&stack.source, &stack.memory, &stack.dense});
    with_regions(all, t_.device, {bytes}, enqueue);
  }

  static std::int32_t* integers(const Region& region) {
    return static_cast<std::int32_t*>(region.device().data);
  }

  ExpertsProblem forward() const {
    const auto weights_of = [&](const Stack& stack) {
      return t_.format != 0 ? tilewright_expert_weights{&stack.weight, {}, {}, {}}
                            : tilewright_expert_weights{nullptr, stack.batched(stack.source), {}, {}};
    };
    ExpertsProblem p;
    p.tokens = t_.tokens, p.top = t_.top, p.experts = t_.experts, p.hidden = t_.hidden, p.inner = t_.inner;
    p.x = x_.device(), p.indices = integers(indices_), p.weights = weights_.device(), p.y = y_.device();
    p.gate_up = weights_of(stacks_[0]), p.down = weights_of(stacks_[1]);
    if (!t_.trains) return p;
    p.preactivation = preactivation_.device();
    p.offsets = integers(offsets_), p.pairs = integers(pairs_), p.slots = integers(slots_);
    return p;
  }

  // Through the down projection as it was before any quantization.
  const tilewright_activation_gradient_problem& backward() {
    gemm_.m = slots_count_, gemm_.n = t_.inner, gemm_.k = t_.hidden, gemm_.batch = t_.experts;
    gemm_.a = incoming_.device(), gemm_.b = stacks_[1].batched(stacks_[1].source);
    gemm_.grouping = TILEWRIGHT_GROUP_ROWS, gemm_.offsets = integers(offsets_);
    tilewright_activation_gradient_problem_init(&backward_);
    backward_.m = slots_count_, backward_.n = 2 * t_.inner, backward_.gemm = &gemm_,
    backward_.activation = TILEWRIGHT_SWIGLU;
    backward_.preactivation = preactivation_.device(), backward_.gradient = gradient_.device(),
    backward_.dots = dots_.device();
    return backward_;
  }

  static double at(Region& region, std::int64_t row, std::int64_t column) {
    return reference::load(region.host(), {0, row, column});
  }
  double weight(int layer, std::int64_t expert, std::int64_t row, std::int64_t k) {
    Stack& stack = stacks_[layer];
    return at(t_.format != 0 ? stack.dense : stack.source, expert * stack.n + row, k);
  }

  // Adds the pair's part of y, and compares what belongs to its slot.
  void follow_pair(std::int64_t token, std::int64_t expert, std::int64_t slot, double factor,
                   std::vector<double>& y) {
    double dot = 0, stored_dot = 0, terms = 0;
    for (std::int64_t i = 0; i < t_.inner; ++i) {
      double gate = 0, up = 0, incoming = 0;
      for (std::int64_t k = 0; k < t_.hidden; ++k) {
        gate += at(x_, token, k) * weight(0, expert, i, k),
            up += at(x_, token, k) * weight(0, expert, t_.inner + i, k);
        incoming += at(incoming_, slot, k) * at(stacks_[1].source, expert * t_.hidden + k, i);
      }
      const double logistic = 1 / (1 + exp(-gate)), output = gate * logistic * up;
      for (std::int64_t k = 0; k < t_.hidden; ++k) y[k] += factor * output * weight(1, expert, k, i);
      add_error(tallies_[0], at(preactivation_, slot, i), gate),
          add_error(tallies_[0], at(preactivation_, slot, t_.inner + i), up);
      add_error(tallies_[1], at(gradient_, slot, i), incoming * up * logistic * (1 + gate * (1 - logistic)));
      add_error(tallies_[1], at(gradient_, slot, t_.inner + i), incoming * gate * logistic);
      dot += incoming * output, terms += fabs(incoming * output);
      if (i % 128 == 0) stored_dot += at(dots_, slot, i / 128);
    }
    add_error(tallies_[2], terms + stored_dot - dot, terms);  // a dot may cancel
  }

  std::string find_fault() {
    std::vector<std::int64_t> next(t_.experts + 2);  // slot of each expert
    const auto expert_of = [&](std::int64_t pair) {
      return static_cast<std::int64_t>(at(indices_, pair / t_.top, pair % t_.top));
    };
    for (std::int64_t pair = 0; pair < slots_count_; ++pair) ++next[expert_of(pair) + 1];
    for (std::int64_t expert = 0; expert < t_.experts; ++expert) {
      next[expert + 1] += next[expert];
      if (t_.trains && static_cast<std::int64_t>(at(offsets_, 0, expert)) != next[expert + 1])
        return "an offset is wrong";
    }
    for (std::int64_t token = 0; token < t_.tokens; ++token) {
      std::vector<double> y(t_.hidden);
      for (std::int64_t pair = token * t_.top; pair < (token + 1) * t_.top; ++pair) {
        const std::int64_t expert = expert_of(pair), slot = next[expert]++;
        if (t_.trains &&
            (static_cast<std::int64_t>(at(pairs_, 0, slot)) != pair ||
             static_cast<std::int64_t>(at(slots_, 0, pair)) != (expert < t_.experts ? slot : -1)))
          return fmt::format("pair {} is not in slot {}", pair, slot);
        if (expert < t_.experts) follow_pair(token, expert, slot, at(weights_, token, pair % t_.top), y);
      }
      for (std::int64_t k = 0; k < t_.hidden; ++k) add_error(tallies_[3], at(y_, token, k), y[k]);
    }
    constexpr const char* names[] = {"the preactivation", "the gradient", "the dots", "y"};
    for (int i = t_.trains ? 0 : 3; i < 4; ++i) {
      if (!(tallies_[i].relative_error() < 8e-3))
        return fmt::format("{} has an error of {}", names[i], tallies_[i].relative_error());
    }
    return "";
  }

  const ExpertsTrial& t_;
  std::int64_t slots_count_;
  Stack stacks_[2] = {{2 * t_.inner, t_.hidden}, {t_.hidden, t_.inner}};
  Region x_, weights_, indices_, incoming_;
  Region y_{TILEWRIGHT_BF16, t_.tokens, t_.hidden},
      preactivation_{TILEWRIGHT_BF16, slots_count_, 2 * t_.inner};
  Region offsets_{TILEWRIGHT_INT32, 1, t_.experts}, pairs_{TILEWRIGHT_INT32, 1, slots_count_},
      slots_ = pairs_;
  Region gradient_ = preactivation_, dots_{TILEWRIGHT_F32, slots_count_, (t_.inner + 127) / 128};
  GemmProblem gemm_;
  tilewright_activation_gradient_problem backward_{};
  reference::Tally tallies_[4];
};

}  // namespace

std::string describe(const ExpertsTrial& t) {
  return fmt::format(
      "tokens={} top={} experts={} hidden={} inner={} format={} skew={} trains={} seed={} device={}",
      t.tokens, t.top, t.experts, t.hidden, t.inner, t.format, t.skew, t.trains, t.seed, t.device);
}

std::string run_trial(const ExpertsTrial& trial) {
  try {
    return ExpertsRun(trial).run();
  } catch (const std::exception& error) {
    return error.what();
  }
}

ExpertsTrial random_experts_trial(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto up_to = [&](std::int64_t most) { return 1 + static_cast<std::int64_t>(random() % most); };
  const std::int64_t step = up_to(4) == 1 ? 1 : 8;
  const auto extent = [&] { return (15 + up_to(200)) / step * step; };
  constexpr const char* generations[] = {"sm90", "sm90", "sm90", "sm80", "sm120"};
  return {.tokens = up_to(5) == 1 ? 1 : up_to(4 << up_to(7)),
          .top = up_to(3),
          .experts = up_to(6),
          .hidden = extent(),
          .inner = extent(),
          .format = up_to(3) == 1 ? 0 : TILEWRIGHT_WEIGHT_F16 + static_cast<std::int32_t>(up_to(6)),
          .skew = 1 << (up_to(4) - 1) * 2,
          .trains = up_to(2) == 1,
          .seed = seed,
          .device = device_name(4, static_cast<int>(seed % 1000), generations[up_to(5) - 1])};
}

}  // namespace tilewright::test
