// Estimates the time of a Hopper kernel from the shape of its launch: a start, a middle that the slowest of
// several limits decides, and a last epilogue. docs/performance.md says how the rates are fitted, and how
// well the model ranks.
#include "gemm/cost_model.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace tilewright::gemm_detail {
namespace {

constexpr double gather_per_row = 0.05;  // not fitted: the benchmark always has workspace

// Limits that are about equal cost more than either would alone.
template <std::size_t count>
double blend_of(const std::array<double, count>& limits, double norm) {
  const double largest = std::ranges::max(limits);
  double sum = 0;
  for (const double limit : limits) sum += limit > 0 ? std::pow(limit / largest, norm) : 0;
  return largest * std::pow(sum, 1 / norm);
}

class Estimate {
 public:
  Estimate(const Plan& plan, const ProblemTraits& traits, const Device& device, const Rates& rates)
      : plan_(plan),
        kernel_(plan.kernel->traits),
        cfg_(kernel_.cfg),
        s_(plan.schedule),
        traits_(traits),
        device_(device),
        r_(rates) {}

  double microseconds(double ceiling) const {
    const double epilogue = cfg_.swapped() ? staged_epilogue_time() : register_epilogue_time();
    const double before = repack_time() + start_time();
    const double after =
        handover_time() + reduction_time() + epilogue * (cfg_.pingpong() ? r_.last_store : 1);
    const std::array step = step_limits();
    const double memory = memory_time();
    const double l2 =
        (tiles_ * cluster_ * steps_ * served_kibibytes_ * 1024 + d_bytes_ * r_.l2_writes) / r_.l2_rate;
    // The blends' powers are slow. A blend is at least its largest limit, which rules out most launches.
    const double least = before + std::max({sm_time(std::ranges::max(step), epilogue), memory, l2}) + after;
    if (least > ceiling) return least;

    const double sm = sm_time(blend_of(step, r_.step_blend), epilogue);
    const double supply =
        blend_of(std::array{memory, (waves_ * steps_ + s_.share) * step_latency()}, r_.queueing);
    return before + blend_of(std::array{sm, supply, l2, zero_fill_time()}, r_.blend) + after;
  }

 private:
  // Of `rows` of A and `columns` of B, in one step.
  double kibibytes(double rows, double columns) const {
    return (rows * cfg_.a_bits() + columns * cfg_.b_bits()) * cfg_.tile_k() / 8192;
  }

  // What a row of a copy costs beyond one that fills a cache line.
  double straddling(const OperandPlan& plan, const OperandTraits& operand) const {
    if (plan.route != Route::direct || plan.dequantized || operand.pitch_alignment == 128) return 0;
    return (1 - operand.pitch_alignment / 128.0) * r_.off_line +
           (operand.pitch_alignment < 32 ? r_.off_sector : 0);
  }

  // Of one block's step. Requests that several SMs make for the same line at about the same time reach L2's
  // slices as one, unless they are multicast. So a cluster should share the operand that has fewer readers.
  double served_kibibytes() const {
    const double down = std::ceil(tiles_m_);
    const double across = std::min<double>(s_.raster_group, s_.raster_by_columns ? s_.tiles_n : down);
    const double along = std::min(s_.workers / across, s_.raster_by_columns ? down : s_.tiles_n);
    const double drift = 1 + (uneven_ && s_.whole_tiles == 0 ? r_.uneven_drift : 0) +
                         (s_.cluster_m * s_.cluster_n > 1 ? r_.cluster_drift * waves_ * steps_ : 0);
    const auto served = [&](int sharers, double readers, double straddles) {
      const double others = std::max(readers - 1, 0.0) / drift / (1 + r_.straddled_merging * straddles);
      return (1 + straddles) / (sharers > 1 ? sharers : 1 + r_.merging * others);
    };
    return kibibytes(copied_rows_ * served(s_.cluster_n, s_.raster_by_columns ? across : along, a_straddles_),
                     cfg_.tile_n * served(s_.cluster_m, s_.raster_by_columns ? along : across, b_straddles_));
  }

  double repack_time() const {
    const double bytes =
        (plan_.a.route == Route::repacked ? a_bytes_ : 0) + (plan_.b.route == Route::repacked ? b_bytes_ : 0);
    if (bytes == 0) return 0;
    return r_.repack_launch + r_.repack * bytes * (1 + s_.passes) / device_.memory_bytes_per_microsecond;
  }

  double start_time() const {
    const double dequantizing =
        cfg_.dequantizes() ? crowd_ * (r_.dequantize_start + (s_.split - 1) * r_.dequantize_split) : 0;
    const double clearing =
        plan_.a.trimmed ? r_.clearing * plan_.occupancy.stages * kibibytes(cfg_.tile_m, 0) : 0;
    return r_.launch + dequantizing + clearing + (cfg_.pingpong() ? r_.pingpong_start : 0) +
           (starts_early_ ? 0 : r_.late_start) + (cluster_ > 2 ? r_.straggler * s_.workers / places_ : 0) +
           s_.split * r_.split_start + outsiders_ * r_.cluster_start + r_.first_stage * stage_kibibytes_ +
           r_.ramp * served_kibibytes_ * occupancy_ + (traits_.plain || cfg_.swapped() ? 0 : r_.addend_start);
  }

  double memory_time() const {
    const double straddles =
        (a_straddles_ * a_bytes_ + b_straddles_ * b_bytes_) / std::max(a_bytes_ + b_bytes_, 1.0);
    const double read_cost = r_.read_cost * (1 + r_.short_runs / plan_.occupancy.stages +
                                             r_.straddled_read * straddles + (tiles_m_ > 1 ? r_.rereads : 0));
    const double write_cost =
        r_.write_cost * (1 + d_bytes_ / (d_bytes_ + r_.cache_bytes) * r_.unpaced_writes / cluster_ +
                         (kernel_.epilogue.is_restricted ? r_.write_pauses : 0) +
                         (cfg_.pingpong() && cfg_.tile_m > 64 ? r_.tall_writes : 0));
    const auto doublings = [](double readers) { return std::log2(std::clamp(readers, 1.0, 4.0)); };
    const double shared = a_bytes_ * doublings(s_.tiles_n) + b_bytes_ * doublings(tiles_m_);
    const double bytes = (a_bytes_ + b_bytes_ + ((traits_.c_bytes > 0) ? d_bytes_ : 0)) * read_cost +
                         shared * r_.more_readers + d_bytes_ * write_cost;
    const double mean =
        tiles_ * cluster_ / std::min(s_.workers * cluster_, device_.sm_count);  // tiles of an SM
    const double imbalance = s_.share > 0 ? 0 : waves_ * crowd_ / mean - 1;
    const double time = bytes / device_.memory_bytes_per_microsecond *
                        (1 + r_.imbalance_cost * imbalance + outsiders_ * r_.lockstep_reads);
    const double of_b = b_bytes_ / (a_bytes_ + b_bytes_ + d_bytes_);
    return time - (starts_early_ ? of_b * std::min(r_.early_prefetch, 0.6 * time) : 0);
  }

  double zero_fill_time() const {
    const auto missing = [](const OperandPlan& operand, int extent, int piece) {
      if (operand.mn_major) piece = 64;
      return static_cast<double>((piece - extent % piece) % piece);
    };
    const double of_a = grouped_ || plan_.a.trimmed ? 0 : missing(plan_.a, s_.m, cfg_.tile_m / s_.cluster_n);
    const double of_b = traits_.swiglu ? 0 : missing(plan_.b, traits_.n, cfg_.tile_n / s_.cluster_m);
    return (of_a * s_.tiles_n + of_b * tiles_m_) * s_.batch * steps_ * s_.split * r_.zero_row;
  }

  // Of one block's step, with its operands at hand.
  double math_time() const {
    const double warpgroups = cfg_.team() * crowd_;  // that multiply at once
    if (cfg_.dequantizes())
      return (1 + r_.lone_dequantize / warpgroups) *
             (cfg_.tile_n * r_.dequantize_per_row + 2 * area_ * mma_per_area_);
    const double promotion = (cfg_.swapped() ? r_.swapped_promotion_per_area : r_.promotion_per_area) +
                             (warpgroups == 1 ? r_.lone_promotion_per_area : 0);
    const double per_area =
        mma_per_area_ * mmas_per_step(cfg_.math) / 4 +
        (kernel_.mainloop.transposes_a && plan_.a.mn_major ? r_.transposing_per_area : 0) +
        (cfg_.promotes() ? promotion : 0) + (traits_.scaled_by_blocks() ? r_.block_scale_per_area : 0);
    // A cooperative warpgroup skips its MMAs where it has no rows.
    const double covered = grouped_ ? std::max(64.0, rows_ + 32) : std::ceil(rows_ / 64) * 64;
    const double skipped = cfg_.form == Form::cooperative
                               ? std::max(0.0, 1 - covered / (tiles_m_ * cfg_.tile_m * s_.cluster_m))
                               : 0;
    return (1 - r_.skip_saving * skipped) * area_ * per_area + stage_kibibytes_ * r_.stage_fill +
           (cfg_.swapped() ? r_.swapped_per_column * cfg_.tile_n
                           : r_.narrow_mma * cfg_.tile_m * std::max(128 - cfg_.tile_n, 0) / 16384);
  }

  // What the producer warpgroup needs to start a step's copies.
  double issue_time() const {
    const double gathered = (plan_.a.route == Route::gathered ? cfg_.tile_m : 0) +
                            (plan_.b.route == Route::gathered ? cfg_.tile_n : 0);
    if (gathered > 0) return gathered * gather_per_row;
    if (traits_.scaled_by_blocks())
      return r_.scale_round * std::ceil(kernel_.producer.scales_per_stage / 96.0);
    if (!plan_.a.mn_major && !plan_.b.mn_major)
      return traits_.swiglu && s_.cluster_m == 1 ? r_.issue_halves : 0;
    const auto copies = [](const OperandPlan& operand, int tile, int sharers) {
      return operand.mn_major ? std::ceil(tile / 64.0 / sharers) : 1.0;
    };
    return r_.issue_per_copy *
           (1 + copies(plan_.a, cfg_.tile_m, s_.cluster_n) + copies(plan_.b, cfg_.tile_n, s_.cluster_m));
  }

  // A step's part of the ring's latency.
  double step_latency() const { return r_.ring_latency / (plan_.occupancy.stages - 1.5); }

  std::array<double, 6> step_limits() const {
    const double straddled = kibibytes(copied_rows_ * a_straddles_, cfg_.tile_n * b_straddles_);
    const double feed = (stage_kibibytes_ + r_.straddled_feed * straddled) * r_.sm_feed;
    const double requests =
        l2_kibibytes_ * (kernel_.epilogue.is_restricted ? r_.large_requests : r_.requests) +
        r_.straddled_requests *
            kibibytes(copied_rows_ * a_straddles_ / s_.cluster_n, cfg_.tile_n * b_straddles_ / s_.cluster_m);
    return {crowd_ * math_time(), crowd_ * feed,  crowd_ * requests,
            r_.least_step,        step_latency(), issue_time()};
  }

  // How much longer a step takes for its neighbours' sake.
  double step_stretch() const {
    // A group's last tile may skip half its MMAs, and so falls out of step with those that share its panels.
    // That matters once K is so long that L2 cannot hold them.
    const double drift = grouped_ && cfg_.form == Form::cooperative
                             ? r_.group_drift / (1 + std::pow(128 / std::max(steps_, 1.0), 2))
                             : 0;
    // The largest ping-pong tiles have few stages, and starve unless a cluster shares their longer side.
    const bool starves =
        kernel_.epilogue.is_restricted && (cfg_.tile_m > cfg_.tile_n ? s_.cluster_n : s_.cluster_m) == 1;
    const double starving = r_.unshared_side * waves_ / (waves_ + 32) + (cluster_ > 1 ? r_.wrong_side : 0);
    return 1 + drift + outsiders_ * r_.lockstep + (starves ? starving : 0);
  }

  double store_per_area() const {
    switch (plan_.store) {
      case StoreMode::none: return 0;
      case StoreMode::tma_words: return r_.vector_store_per_area;
      case StoreMode::tma_rows: return r_.store_per_area;
      case StoreMode::tma_columns: return r_.column_store_per_area;
      case StoreMode::unaligned_rows:
        return r_.unaligned_store_per_area * (kernel_.epilogue.store_buffers == 1 ? r_.one_buffer : 1);
      case StoreMode::vectors: return traits_.d_bytes == 4 ? r_.vector_store_per_area : r_.store_per_area;
      case StoreMode::elements: break;
    }
    // The 32-bit elements of eight lanes fill a sector of a D that lies by columns.
    const bool fills_sectors = traits_.d_bytes == 4 && traits_.d != Access::scattered;
    return fills_sectors ? r_.vector_store_per_area : r_.scattered_per_area;
  }

  double register_epilogue_time() const {
    if (s_.workspace_split_k) return r_.tile_start + area_ * r_.partial_store_per_area;
    const bool c_in_rows = traits_.c == Access::along_rows || traits_.c == Access::unaligned_rows;
    const double residual = plan_.staged_c ? r_.staged_residual_per_area
                            : c_in_rows    ? r_.residual_per_area
                                           : r_.scattered_per_area;
    const double operations =
        (traits_.plain ? 0 : r_.addend_per_area) + (traits_.c_bytes > 0 ? residual : 0) +
        (traits_.activated ? r_.activation_per_area : 0) +
        (traits_.block_output || traits_.operation.reduces_rows ? r_.row_reduction_per_area : 0);
    // All SMs store at once and wait for L2, which in the cooperative form idles the tensor cores.
    const bool direct = plan_.store != StoreMode::none && plan_.store < StoreMode::tma_rows;
    const double wait = direct && !cfg_.pingpong() ? r_.direct_store_per_byte * traits_.d_bytes : 0;
    const double time = r_.tile_start + area_ * (store_per_area() + operations + wait) *
                                            (cfg_.pingpong() ? r_.lone_store : 1);
    if (plan_.store == StoreMode::tma_columns) return time;
    return time + (cfg_.tile_n % 64 != 0 ? r_.narrow_store : 0) +
           r_.store_backlog * area_ * area_ * occupancy_ / cfg_.team();
  }

  double staged_epilogue_time() const {
    const double each = area_ * 2 / cfg_.consumers, used = each * std::min(1.0, 1.0 * s_.m / cfg_.tile_m);
    const double operations = (traits_.plain ? 0 : r_.staged_feature_per_area) +
                              (traits_.d_in_rows() ? 0 : r_.staged_scatter_per_area);
    return r_.staged_start + each * r_.staging_per_area + (traits_.plain ? 0 : r_.staged_feature_start) +
           used * (operations / s_.split +
                   (s_.split > 1 ? r_.split_per_area + r_.split_traffic * occupancy_ : 0));
  }

  // Unless each share is an even part of a tile, stream-K's workers stand at different places along K. They
  // then find one another's reads in L2 only if it holds all that the shared tiles need.
  double shared_step_from_memory() const {
    const double tiles = tiles_ - s_.whole_tiles;
    const double drift = (std::ceil(steps_ / s_.share) * s_.share - steps_) * tiles;  // in steps
    const double area = tiles * area_ * 16384 * cluster_;
    const double side = std::min({std::sqrt(area), 1.0 * s_.m, 1.0 * s_.n});
    const double needed = (side + area / side) * KernelConfig::step_bytes * std::min(drift, steps_);
    const double misses = std::clamp(needed / r_.cache_bytes - 1, 0.0, r_.most_misses);
    const double blocks = tiles * steps_ / s_.share * cluster_;
    return misses * blocks * l2_kibibytes_ * 1024 / device_.memory_bytes_per_microsecond;
  }

  double handover_time() const {
    if (s_.share == 0) return 0;
    const double partners = std::ceil(steps_ / s_.share) - (uneven_ ? 0 : 1);  // uneven shares straddle
    return r_.handover +
           area_ * (r_.contribution_per_area + (uneven_ ? r_.uneven_per_area * occupancy_ : 0)) +
           partners * (r_.handover_per_partner + area_ * r_.handover_per_area);
  }

  double reduction_time() const {
    if (!s_.workspace_split_k) return 0;
    const double areas = 1.0 * s_.m * s_.n / 16384;
    return r_.reduction + s_.batch * (r_.reduction_per_split + areas * r_.reduction_per_area) +
           (traits_.d_in_rows() ? 0 : areas * r_.reduction_scatter_per_area) +
           (traits_.plain ? 0 : r_.staged_feature_start);
  }

  // What a ping-pong epilogue costs the other warpgroup's main loop, however long that is.
  double unhidden_time() const {
    return (cfg_.tile_m > 128 && !traits_.plain ? r_.tall_epilogue : 0) +
           area_ * (((traits_.c_bytes > 0) ? r_.lone_residual : 0) +
                    (traits_.activated ? r_.lone_activation : 0));
  }

  // The longest path through an SM, but for its last epilogue.
  double sm_time(double lone_step, double epilogue) const {
    const double step = step_stretch() * lone_step, main_loop = steps_ * step;
    const double epilogues = s_.share > 0 ? waves_ : waves_ - 1;
    // After a long main loop, all SMs store at once.
    const double burst = cfg_.form == Form::cooperative ? r_.burst * occupancy_ * steps_ / (steps_ + 8) : 0;
    double time =
        cfg_.pingpong()
            ? main_loop + epilogues * std::max(main_loop + r_.turn, (main_loop + epilogue) / 2)
            : waves_ * main_loop + epilogues * epilogue * (crowd_ > 1 ? r_.crowd_exposure : 1 + burst);
    time += epilogues * outsiders_ * r_.cluster_turn;
    if (cfg_.pingpong()) time += epilogues * unhidden_time();
    if (s_.share > 0) {
      const double from_memory = shared_step_from_memory();
      time += s_.share * (std::max(step * (uneven_ ? 1 + r_.uneven_step : 1), from_memory) +
                          r_.miss_power * from_memory);
    }
    return time + throttling_time(std::min(time, tiles_ * cluster_ * main_loop / crowd_ / device_.sm_count));
  }

  // What the power cap adds to a launch whose SMs are busy for this long.
  double throttling_time(double busy) const {
    const double moving = stage_kibibytes_ * r_.fill_power + l2_kibibytes_ * r_.l2_power;
    return (r_.throttling * busy + tiles_ * cluster_ * steps_ / device_.sm_count * moving) * busy /
           (busy + 30);
  }

  double count_waves() const {
    if (!grouped_) return std::ceil((s_.share > 0 ? s_.whole_tiles : tiles_) / s_.workers);
    return std::max(1.0, tiles_ / s_.workers + (tiles_ > 0.8 * s_.workers ? r_.group_tail : 0));
  }

  const Plan& plan_;
  const KernelTraits& kernel_;
  const KernelConfig& cfg_;
  const Schedule& s_;
  const ProblemTraits& traits_;
  const Device& device_;
  const Rates& r_;

  const double mma_per_area_ = r_.mma_per_area * h100_tensor_rates.peak / device_.tensor_rates.peak;
  const int cluster_ = s_.cluster_m * s_.cluster_n * s_.split;
  const int outsiders_ = std::max(s_.cluster_m * s_.cluster_n - 2, 0);  // sharing blocks beyond two
  const double places_ = device_.resident_clusters[cfg_.blocks_per_sm - 1][cluster_];
  const double occupancy_ = 1.0 * s_.workers * cluster_ / device_.sm_count;  // blocks for each SM
  const bool starts_early_ = 2 * s_.workers <= places_;
  const double crowd_ =
      s_.workers > device_.resident_clusters[0][cluster_] ? 2 : 1;  // blocks on the busiest SM

  // Groups of rows are taken to be equal, and to end half-way through a tile.
  const bool grouped_ = s_.grouping == Grouping::rows;
  const double rows_ = grouped_ ? 1.0 * s_.m / s_.batch : s_.m;
  const double tiles_m_ =
      grouped_ ? std::max(std::min(1.0, rows_), rows_ / (cfg_.tile_m * s_.cluster_m) + 0.5) : s_.tiles_m;
  const double tiles_ = tiles_m_ * s_.tiles_n * s_.batch;  // of clusters
  const double waves_ = count_waves();
  const double depth_ = s_.grouping == Grouping::depth ? 1.0 * s_.k / s_.batch : s_.k;
  const double steps_ =
      std::ceil(std::ceil(depth_ / s_.tile_k) * s_.passes / s_.parts());  // of a block's tile
  // Stream-K's shares are no even parts of a tile.
  const bool uneven_ = s_.share > 0 && std::ceil(steps_ / s_.share) * (s_.share - 1) >= steps_;
  const double area_ = cfg_.tile_m * cfg_.tile_n / 16384.0;

  const double a_bytes_ = 1.0 * traits_.m * traits_.k * traits_.a_batches * cfg_.a_bits() / 8;
  const double b_bytes_ = 1.0 * traits_.n * traits_.k * traits_.b_batches * cfg_.b_bits() / 8;
  const double d_bytes_ = 1.0 * s_.m * s_.n * (grouped_ ? 1 : traits_.batch) * traits_.d_bytes;
  const double copied_rows_ = plan_.a.trimmed ? s_.m * s_.cluster_n : cfg_.tile_m;
  const double stage_kibibytes_ = kibibytes(copied_rows_, cfg_.tile_n);
  const double l2_kibibytes_ =
      kibibytes(copied_rows_ / s_.cluster_n, 1.0 * cfg_.tile_n / s_.cluster_m);  // by one block
  const double a_straddles_ = straddling(plan_.a, traits_.a), b_straddles_ = straddling(plan_.b, traits_.b);
  const double served_kibibytes_ = served_kibibytes();
};

}  // namespace

double estimate_hopper_microseconds(const Plan& plan, const ProblemTraits& traits, const Device& device,
                                    const Rates& rates, double ceiling) {
  return Estimate(plan, traits, device, rates).microseconds(ceiling);
}

}  // namespace tilewright::gemm_detail
