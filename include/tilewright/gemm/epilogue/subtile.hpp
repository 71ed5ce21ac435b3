// What an epilogue operation works on: the accumulators that one thread holds of a tile, with their
// coordinates in D. All lanes of a warp make every call together. docs/epilogue.md describes this interface.
#pragma once

#include <tilewright/gemm/elements.hpp>
#include <tilewright/gemm/epilogue/arguments.hpp>
#include <tilewright/gemm/epilogue/quad.hpp>
#include <tilewright/gemm/scheduler/schedule.hpp>

namespace tilewright::gemm_detail {

// How a kernel spreads a tile over the lanes of a warp.
struct SubtileConfig {
  int tile_n;
  int vector;                  // a thread's columns come in runs of this many neighbours
  int row_lanes;               // this many neighbouring lanes hold the same rows
  int column_lanes;            // and this many, row_lanes apart, the same columns of 16 rows; 0 if none do
  bool is_restricted = false;  // as in EpilogueTraits: the plan has ruled out all loads but those of vectors
};

// `Coordinates` is a tensor (row, column) of this thread's places in the tile.
template <class Element, class Coordinates, SubtileConfig config>
class Subtile {
 public:
  using Value = Element;
  static constexpr int rows = decltype(size<0>(std::declval<Coordinates>()))::value;
  static constexpr int columns = decltype(size<1>(std::declval<Coordinates>()))::value;
  static constexpr int vector = config.vector;
  static constexpr bool is_restricted = config.is_restricted;

  decltype(make_tensor<Value>(Shape<Int<rows>, Int<columns>>{})) values;  // registers (row, column)

  TILEWRIGHT_DEVICE Subtile(const EpilogueArguments& e, const WorkTile& work, const Coordinates& coordinates)
      : e_(e), work_(work), coordinates_(coordinates) {}

  // The place of values(r, c) in D, and whether D has such a place.
  TILEWRIGHT_DEVICE int row(int r) const { return work_.row + get<0>(coordinates_(r, 0)); }
  TILEWRIGHT_DEVICE int column(int c) const { return left(c / half) + offset(c % half); }
  TILEWRIGHT_DEVICE int batch() const { return work_.batch; }
  TILEWRIGHT_DEVICE bool contains(int r, int c) const { return has_row(r) && has_column(c); }

  // value = f(value), or value = f(value, row, column, batch). A value outside D is given the nearest place
  // in D, which costs less than skipping it, and nothing if f ignores the place.
  template <class F>
  TILEWRIGHT_DEVICE void transform(F&& f) {
    const int last_column = (is_paired() && has_second_half_ ? 2 * e_.columns : e_.columns) - 1;
    for_each<columns>([&](Value& x, int r, int c) {
      if constexpr (requires { f(x, r, c, c); }) {
        x = f(x, min(row(r), work_.row_end - 1), min(column(c), last_column), batch());
      } else {
        x = f(x);
      }
    });
  }

  // value = f(value) in the first or the second half of the tile's columns, which pair_columns() would join.
  template <int h, class F>
  TILEWRIGHT_DEVICE void transform_half(F f) {
    for_each<h == 0 ? half : columns - half>(
        [&](Value&, int r, int c) { values(r, h * half + c) = f(values(r, h * half + c)); });
  }

  // value = f(value, element), with the element at the same place of a matrix that has one of the listed
  // types.
  template <class... Types, class F>
  TILEWRIGHT_DEVICE void load(const tilewright_matrix& matrix, F f) {
    load_rows<rows, Types...>(matrix, [&](int r, int c, Value x) { values(r, c) = f(values(r, c), x); });
  }

  // The same with a matrix of one row, which has an element for each column. f may take `r` as a third
  // argument.
  template <class... Types, class F>
  TILEWRIGHT_DEVICE void load_per_column(const tilewright_matrix& matrix, F f) {
    load_rows<0, Types...>(matrix, [&](int, int c, Value x) {
      TILEWRIGHT_UNROLL
      for (int r = 0; r < rows; ++r) {
        if constexpr (requires { f(x, x, r); }) {
          values(r, c) = f(values(r, c), x, r);
        } else {
          values(r, c) = f(values(r, c), x);
        }
      }
    });
  }

  // The same with a matrix of one column, which has an element for each row.
  template <class... Types, class F>
  TILEWRIGHT_DEVICE void load_per_row(const tilewright_matrix& matrix, F f) {
    const auto loaded = elements_per_row<Types...>(matrix);
    for_each<columns>([&](Value& x, int r, int) { x = f(x, loaded(r)); });
  }

  // registers (row): this thread's elements of a matrix of one column
  template <class... Types>
  TILEWRIGHT_DEVICE auto elements_per_row(const tilewright_matrix& matrix) const {
    auto loaded = make_tensor<Value>(Int<rows>{});
    with_type<Types...>(matrix.type, [&]<class T>(T) {
      TILEWRIGHT_UNROLL
      for (int r = 0; r < rows; ++r)
        loaded(r) = static_cast<Value>(has_row(r) ? tensor_of<T>(matrix)(row(r), 0, batch()) : T{});
    });
    return loaded;
  }

  // value = f(value, partner), where the partner comes from the same column of B's second half. Before this
  // call a subtile covers columns of B in both halves, and afterwards those of D.
  template <class F>
  TILEWRIGHT_DEVICE void pair_columns(F f) {
    for_each<columns - half>([&](Value& x, int r, int c) { x = f(x, values(r, half + c)); });
    has_second_half_ = false;
  }

  // 128 columns of one row, which several lanes hold together.
  template <bool is_whole>
  class RowSegment {
   public:
    TILEWRIGHT_DEVICE RowSegment(Subtile& tile, int r, int first) : tile_(tile), r_(r), first_(first) {}

    // Combines map(value) over the segment's part of D. Every lane of the row gets the result.
    template <class Combine, class Map>
    TILEWRIGHT_DEVICE float reduce(float identity, Combine combine, Map map) const {
      float total = identity;
      TILEWRIGHT_UNROLL
      for (int c = first_; c < first_ + segment; ++c) {
        const float term = map(tile_.values(r_, c));
        total = combine(total, is_whole || tile_.has_column(c) ? term : identity);
      }
      return across_lanes<1, config.row_lanes>(total, combine);
    }

    template <class F>
    TILEWRIGHT_DEVICE void transform(F f) const {
      TILEWRIGHT_UNROLL
      for (int c = first_; c < first_ + segment; ++c) tile_.values(r_, c) = f(tile_.values(r_, c));
    }

    // Writes the segment's element of an f32 matrix (row, column / 128).
    TILEWRIGHT_DEVICE void store(const tilewright_matrix& matrix, float value) const {
      if (threadIdx.x % config.row_lanes == 0 && tile_.contains(r_, first_))
        tensor_of<float>(matrix)(tile_.row(r_), tile_.column(first_) / 128, tile_.batch()) = value;
    }

   private:
    Subtile& tile_;
    int r_, first_;
  };

  // Calls f(segment). The plan keeps operations that call this to tiles of whole segments.
  template <class F>
  TILEWRIGHT_DEVICE void for_each_row(F f) {
    const auto for_each_segment = [&](auto is_whole) TILEWRIGHT_INLINED {
      TILEWRIGHT_UNROLL
      for (int i = 0; i < (config.tile_n % 128 == 0 ? rows * columns / segment : 0); ++i)
        f(RowSegment<decltype(is_whole)::value>(*this, i % rows, i / rows * segment));
    };
    // Asking for each column whether D has it would cost more than most reductions do.
    if (!is_paired() && work_.column + config.tile_n <= e_.columns) return for_each_segment(std::true_type{});
    for_each_segment(std::false_type{});
  }

  // Combines map(value) over each 16 rows of a column, into an f32 matrix (row / 16, column).
  template <class Combine, class Map>
  TILEWRIGHT_DEVICE void reduce_columns(const tilewright_matrix& matrix, float identity, Combine combine,
                                        Map map) const {
    static_assert(
        config.column_lanes > 0,
        "an operation that calls reduce_columns must declare `static constexpr bool reduces_columns = true`");
    constexpr int held = 16 / max(config.column_lanes, 1);
    TILEWRIGHT_UNROLL
    for (int i = 0; i < rows / held * columns; ++i) {
      const int top = i / columns * held, c = i % columns;
      float total = identity;
      TILEWRIGHT_UNROLL
      for (int r = top; r < top + held; ++r)
        total = combine(total, has_row(r) ? map(values(r, c)) : identity);
      total = across_lanes<config.row_lanes, config.column_lanes>(total, combine);
      if (row(top) % 16 == 0 && contains(top, c))
        tensor_of<float>(matrix)(row(top) / 16, column(c), batch()) = total;
    }
  }

  // Stores the values at their places in a matrix that has one of the listed types.
  template <class... Types>
  TILEWRIGHT_DEVICE void store(const tilewright_matrix& matrix) const {
    if constexpr (vector == 2 && config.row_lanes == 4 && half % 8 == 0 && ((sizeof(Types) == 2) && ...)) {
      if (is_in_vectors(matrix, 8)) return store_transposed<Types...>(matrix);
    } else {
      if (is_in_vectors(matrix)) return store_vectors<Types...>(matrix);
    }
    store_elements<Types...>(matrix);
  }

  // The same for a matrix that is known to hold this subtile's vectors.
  template <class... Types>
  TILEWRIGHT_DEVICE void store_vectors(const tilewright_matrix& matrix) const {
    with_type<Types...>(matrix.type, [&]<class T>(T) TILEWRIGHT_INLINED {
      TILEWRIGHT_UNROLL
      for (int line = 0; line < rows * halves; ++line) {
        const int r = line / halves, first = line % halves * half;
        for_each_access<T, vector, half>(matrix, r, first, [&](T* to, int c, bool exists) {
          const Vector<T, vector> converted = convert<T, vector>(r, first + c);
          if (exists) *reinterpret_cast<Vector<T, vector>*>(to) = converted;
        });
      }
    });
  }

  // The same for any matrix.
  template <class... Types>
  TILEWRIGHT_DEVICE void store_elements(const tilewright_matrix& matrix) const {
    TILEWRIGHT_NO_UNROLL
    for (int index = 0; index < rows * chunks; ++index) {
      Value held[chunk];
      select_chunk<0, rows * chunks>(
          index, [&](int r, int c, int i) { held[i] = values(r, c), arch::hold_register(held[i]); });
      with_type<Types...>(matrix.type, [&]<class T>(T) TILEWRIGHT_INLINED {
        for_each_access<T, 1, chunk>(matrix, index / chunks, index % chunks * chunk,
                                     [&](T* to, int i, bool exists) {
                                       const T converted = static_cast<T>(held[i]);
                                       if (exists) *to = converted;
                                     });
      });
    }
  }

  // `width` values of row `r` from `c` on, with zeros past the subtile's end.
  template <class T, int width>
  TILEWRIGHT_DEVICE Vector<T, width> convert(int r, int c) const {
    auto source = make_tensor<Value>(Int<width>{});
    TILEWRIGHT_UNROLL
    for (int i = 0; i < width; ++i) source(i) = c + i < columns ? values(r, c + i) : 0;
    Vector<T, width> converted;
    copy(source, make_tensor(converted.at, Layout<Int<width>>{}));
    return converted;
  }

  TILEWRIGHT_DEVICE auto as_float() const {
    Subtile<float, Coordinates, config> result(e_, work_, coordinates_);
    copy(values, result.values);
    return result;
  }

 private:
  // The thread's columns in each half of the tile. One that holds a single vector has no second half.
  static constexpr int half = max(columns / 2, config.vector), halves = columns / half;
  // Accesses to single elements are rare and their code is long, so they are a loop over chunks of this many
  // columns.
  static constexpr int chunk = half > 16 && half % 4 == 0 ? half / 2 : half, chunks = columns / chunk;
  static constexpr int segment = 128 / config.row_lanes;

  TILEWRIGHT_DEVICE bool is_paired() const { return e_.activation == TILEWRIGHT_SWIGLU; }
  TILEWRIGHT_DEVICE int offset(int c) const {
    return get<1>(coordinates_(0, c)) - get<1>(coordinates_(0, 0));
  }
  // This thread's first column in half `h`.
  TILEWRIGHT_DEVICE int left(int h) const {
    return work_.column + get<1>(coordinates_(0, 0)) +
           (h == 0        ? 0
            : is_paired() ? e_.columns
                          : config.tile_n / 2);
  }
  TILEWRIGHT_DEVICE bool has_row(int r) const { return row(r) < work_.row_end; }
  // How many columns of D follow from left(h) on.
  TILEWRIGHT_DEVICE int room(int h) const {
    return h > 0 && !has_second_half_
               ? 0
               : e_.columns - left(0) - (h == 0 || is_paired() ? 0 : config.tile_n / 2);
  }
  TILEWRIGHT_DEVICE bool has_column(int c) const { return offset(c % half) < room(c / half); }

  // An odd number of columns matters only to the tile that holds the last one, and to where a second half
  // starts.
  TILEWRIGHT_DEVICE bool is_in_vectors(const tilewright_matrix& matrix, int width = vector) const {
    const bool meets_end = is_paired() | (work_.column + config.tile_n > e_.columns);
    return holds_vectors(matrix, meets_end ? e_.columns : 0, bits_of(matrix.type) / 8, width);
  }

  template <class... Types>
  TILEWRIGHT_DEVICE void store_transposed(const tilewright_matrix& matrix) const {
    const int shift =
        static_cast<int>(threadIdx.x % 4 * 6);  // from the lane's first pair to its first 8 columns
    with_type<Types...>(matrix.type, [&]<class T>(T) TILEWRIGHT_INLINED {
      TILEWRIGHT_UNROLL
      for (int line = 0; line < rows * halves; ++line) {
        const int r = line / halves, first = line % halves * half;
        for_each_access<T, 8, half>(
            matrix, r, first,
            [&](T* to, int c, bool exists) {
              auto words = __builtin_bit_cast(Vector<std::uint32_t, 4>, convert<T, 8>(r, first + c));
              transpose_in_quad(words);
              if (exists) *reinterpret_cast<decltype(words)*>(to) = words;
            },
            shift);
      }
    });
  }

  // Calls visit(address, i, exists) for every `width` of `count` columns from `first` on, within one half. A
  // negative `r` stands for the matrix's only row. The offsets of vectors are constants, and so become part
  // of the instructions. All columns move by `shift`.
  template <class T, int width, int count, class Visit>
  TILEWRIGHT_DEVICE void for_each_access(const tilewright_matrix& matrix, int r, int first, Visit visit,
                                         int shift = 0) const {
    const std::int64_t stride = width > 1 ? 1 : matrix.column_stride;
    T* next = &tensor_of<T>(matrix)(r < 0 ? 0 : row(r), 0, batch()) + (column(first) + shift) * stride;
    int end = r < 0 || has_row(r) ? room(first / half) - offset(first % half) - shift : 0;
    // Keeps the comparisons with `end` from being shared with other operations, which would take registers.
    arch::hold_register(end);
    TILEWRIGHT_UNROLL
    for (int i = 0; i < count; i += width) {
      if (i > 0) next += (offset(i) - offset(i - width)) * stride;
      visit(next, i, offset(i) < end);
    }
  }

  // Registers cannot be indexed at run time, so this branches to code for chunk `index` of [low, high), which
  // calls visit(r, c, i) for each of its columns.
  template <int low, int high, class Visit>
  TILEWRIGHT_DEVICE static void select_chunk(int index, Visit visit) {
    if constexpr (high - low == 1) {
      TILEWRIGHT_UNROLL
      for (int i = 0; i < chunk; ++i) visit(low / chunks, low % chunks * chunk + i, i);
    } else if (index < (low + high) / 2) {
      select_chunk<low, (low + high) / 2>(index, visit);
    } else {
      select_chunk<(low + high) / 2, high>(index, visit);
    }
  }

  template <int count, class Visit>
  TILEWRIGHT_DEVICE void for_each(Visit visit) {
    TILEWRIGHT_UNROLL
    for (int i = 0; i < rows * count; ++i) visit(values(i % rows, i / rows), i % rows, i / rows);
  }

  template <int distance, int lanes, class Combine>
  TILEWRIGHT_DEVICE static float across_lanes(float value, Combine combine) {
    TILEWRIGHT_UNROLL
    for (int i = 1; i < lanes; i *= 2)
      value = combine(value, __shfl_xor_sync(0xFFFFFFFF, value, i * distance));
    return value;
  }

  // Calls use(r, c, element) for `count` rows, or with a count of 0 for the matrix's first row.
  template <int count, class... Types, class Use>
  TILEWRIGHT_DEVICE void load_rows(const tilewright_matrix& matrix, Use use) const {
    if (is_restricted || is_in_vectors(matrix))
      return with_type<Types...>(matrix.type,
                                 [&]<class T>(T) TILEWRIGHT_INLINED { load_vectors<T, count>(matrix, use); });
    load_elements<count, Types...>(matrix, use);
  }

  template <int count, class... Types, class Use>
  TILEWRIGHT_DEVICE void load_elements(const tilewright_matrix& matrix, Use use) const {
    TILEWRIGHT_NO_UNROLL
    for (int index = 0; index < max(count, 1) * chunks; ++index) {
      Value loaded[chunk];
      with_type<Types...>(matrix.type, [&]<class T>(T) TILEWRIGHT_INLINED {
        T raw[chunk];
        for_each_access<T, 1, chunk>(
            matrix, count == 0 ? -1 : index / chunks, index % chunks * chunk,
            [&](const T* from, int i, bool exists) { raw[i] = exists ? *from : T{}; });
        TILEWRIGHT_UNROLL
        for (int i = 0; i < chunk; ++i) loaded[i] = static_cast<Value>(raw[i]);
      });
      select_chunk<0, max(count, 1) * chunks>(
          index, [&](int r, int c, int i) { arch::hold_register(loaded[i]), use(r, c, loaded[i]); });
    }
  }

  // As many loads as there are registers for are issued before the first is used, so that their latencies
  // overlap. Elements that do not exist read as zero.
  template <class T, int count, class Use>
  TILEWRIGHT_DEVICE void load_vectors(const tilewright_matrix& matrix, Use use) const {
    constexpr int bits = sizeof_bits_v<T>, per_word = min(32 / bits, vector), words = vector / per_word;
    // A line is a row's part of one half.
    constexpr int lines = max(count, 1) * halves, per_line = half / vector;
    constexpr int registers = is_restricted ? 0 : bits == 16 ? 64 : 32;
    constexpr int in_flight = min(lines, max(registers / (half * bits / 32), 1));
    // The elements stay packed, or each would take a register. Pairs of words are loaded singly: ptxas would
    // pass each predicated pair through spare registers, which spill, and let only a few be in flight.
    using Word = uint_bit_t<bits * per_word>;
    struct alignas(sizeof(Word) * (vector == 2 ? 1 : words)) Words {
      Word at[words];
    };
    TILEWRIGHT_UNROLL
    for (int first = 0; first < lines; first += in_flight) {
      if (in_flight < lines) __syncwarp();  // or ptxas starts these loads before it has used the last
      Words loaded[in_flight][per_line] = {};
      TILEWRIGHT_UNROLL
      for (int line = first; line < min(first + in_flight, lines); ++line) {
        const auto load = [&](const T* from, int c, bool exists) {
          if (exists) loaded[line - first][c / vector] = *reinterpret_cast<const Words*>(from);
        };
        for_each_access<T, vector, half>(matrix, count == 0 ? -1 : line / halves, line % halves * half, load);
      }
      TILEWRIGHT_UNROLL
      for (int line = first; line < min(first + in_flight, lines); ++line) {
        TILEWRIGHT_UNROLL
        for (int c = 0; c < half; ++c) {
          const auto word = loaded[line - first][c / vector].at[c % vector / per_word];
          const auto code = static_cast<uint_bit_t<bits>>(word >> (c % per_word * bits));
          use(line / halves, line % halves * half + c, static_cast<Value>(__builtin_bit_cast(T, code)));
        }
      }
    }
  }

  const EpilogueArguments& e_;
  const WorkTile& work_;
  Coordinates coordinates_;
  bool has_second_half_ = true;
};

}  // namespace tilewright::gemm_detail
