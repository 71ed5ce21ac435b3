// time_layers: times launches of the linear kernels on a Hopper GPU, for `fit_rates --linear`.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <tilewright/linear.hpp>

#include "io/file.hpp"
#include "tools/bench/graph_player.hpp"
#include "tools/bench/kernels.hpp"
#include "tuning/layer_row.hpp"
#include "tuning/program.hpp"
#include "tuning/timings.hpp"

namespace tilewright::fit {
namespace {

using reference::Buffer;

constexpr std::int64_t rotated_bytes = 1'500'000'000, activation_bytes = 128 << 20;
constexpr std::int64_t most_calls = 96;  // in a graph, which takes longer to make than to time
constexpr int turns = 3;

void require(const Status& status) {
  if (!status) throw std::runtime_error(status.message());
}

Buffer random_bf16(std::int64_t bytes) {
  Buffer buffer(reference::Memory::gpu, bytes);
  bench::fill({.view = {row_major(buffer.data(), TILEWRIGHT_BF16, 1024), bytes / 2048, 1024, 1}});
  return buffer;
}

// A kernel's speed does not depend on its weight's values, so random bits serve for every format.
class LayerTimer {
 public:
  // In microseconds. Each call of a graph has a weight of its own.
  std::vector<double> time(const LayerRow& row, const std::vector<std::string>& launches) const {
    Weight weight = describe(row);
    const auto pitch = static_cast<std::int64_t>(weight.bytes + 511) / 512 * 512;
    const std::int64_t calls = std::min(rotated_bytes / pitch, most_calls);
    if (calls < 2 || std::int64_t{2} * row.m * std::max(row.n, row.k) > activation_bytes)
      throw std::runtime_error(row.csv() + " is too large");
    LinearProblem problem = problem_of(row);
    bench::GraphPlayer player;
    GemmOptions options;
    options.stream = player.stream();
    options.workspace = workspace_.data(), options.workspace_bytes = workspace_.size();
    const auto enqueue = [&](int call) {
      weight.data = weights_.data() + call * pitch;
      if (row.traits().is_prepared)
        problem.weight = &weight;
      else
        problem.plain = row_major(weight.data, TILEWRIGHT_BF16, row.k);
      require(run_linear(problem, options));
    };
    std::vector<int> graphs;
    for (const std::string& launch : launches) {
      options.kernel = launch.c_str();
      enqueue(0);  // loads the kernel
      graphs.push_back(player.capture(static_cast<int>(calls), enqueue));
    }
    std::vector<double> times = bench::Stopwatch(player).time_quickly(graphs, turns);
    for (double& each : times) each *= 1e6;
    return times;
  }

 private:
  Weight describe(const LayerRow& row) const {
    const tilewright_tensor dense{"weight", "BF16", weights_.data(), 2, {row.n, row.k}};
    WeightSource source(&dense, 1);
    source.format = row.format;
    Weight weight;
    std::size_t workspace_bytes = 0;
    require(describe_weight(source, {}, weight, workspace_bytes));
    return weight;
  }

  LinearProblem problem_of(const LayerRow& row) const {
    LinearProblem problem;
    problem.m = row.m, problem.n = row.n, problem.k = row.k;
    problem.x = row_major(x_.data(), TILEWRIGHT_BF16, row.k);
    problem.y = row_major(y_.data(), TILEWRIGHT_BF16, row.has_swiglu ? row.n / 2 : row.n);
    if (row.has_norm) problem.norm = row_major(gain_.data(), TILEWRIGHT_BF16, row.k);
    if (row.has_swiglu) problem.activation = TILEWRIGHT_SWIGLU;
    return problem;
  }

  Buffer weights_ = random_bf16(rotated_bytes), x_ = random_bf16(activation_bytes),
         gain_ = random_bf16(2 << 20);
  Buffer y_{reference::Memory::gpu, activation_bytes},
      workspace_{reference::Memory::gpu, 4 * activation_bytes};
};

int run(int argc, char** argv) {
  std::string path;
  int count = 40;
  CLI::App app("Times launches of the linear kernels, and prints them as CSV.");
  app.add_option("layers", path, fmt::format("A CSV file with the columns {}", layer_header))->required();
  app.add_option("--launches", count, "For each layer")->capture_default_str()->check(CLI::PositiveNumber);
  CLI11_PARSE(app, argc, argv);

  std::vector<LayerRow> rows;
  for (const io::CsvRow& line : io::read_csv(io::InputFile(path).text(), path, layer_header))
    rows.emplace_back(line, path);
  fmt::print(stderr, "{}\n", reference::use_gpu("cuda"));
  const gemm_detail::Device h100 = hopper_gpu(3352);
  const LayerTimer timer;
  fmt::print("{},us,kernel\n", layer_header);
  for (const LayerRow& row : rows) {
    std::vector<std::string> launches = launches_to_time(row, h100, count);
    if (row.traits().by_rows()) launches.emplace_back("gemm");  // to check the rule that chooses between them
    const std::vector<double> times = timer.time(row, launches);
    for (std::size_t i = 0; i < times.size(); ++i)
      fmt::print("{},{:.2f},{}\n", row.csv(), times[i], io::csv_cell(launches[i]));
    std::fflush(stdout);
  }
  return 0;
}

}  // namespace
}  // namespace tilewright::fit

int main(int argc, char** argv) {
  return tilewright::fit::run_program("time_layers", tilewright::fit::run, argc, argv);
}
