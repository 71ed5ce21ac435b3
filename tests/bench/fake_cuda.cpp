#include "bench/fake_cuda.hpp"

#include <cuda_runtime_api.h>

#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

struct CUevent_st {
  double time = 0;
};
struct CUstream_st {};
struct CUgraph_st {
  std::vector<std::pair<double, std::function<void()>>> work;
};
struct CUgraphExec_st : CUgraph_st {};

namespace {

double clock_seconds = 0;
CUgraph_st* capturing = nullptr;

template <class Action>
cudaError_t unless_capturing(Action action) {
  if (capturing != nullptr) return cudaErrorStreamCaptureUnsupported;
  action();
  return cudaSuccess;
}

template <class T>
cudaError_t destroy(T* object) {
  delete object;
  return cudaSuccess;
}

}  // namespace

void tilewright::test::enqueue_fake_work(double seconds, const std::function<void()>& work) {
  if (capturing != nullptr) {
    capturing->work.emplace_back(seconds, work);
    return;
  }
  work();
  clock_seconds += seconds;
}

void tilewright::test::spend_host_time(double seconds) { clock_seconds += seconds; }
double tilewright::test::fake_clock() { return clock_seconds; }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
const char* cudaGetErrorString(cudaError_t) { return "an error of the stand-in"; }
cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t cudaDriverGetVersion(int* version) {
  return unless_capturing([&] { *version = CUDART_VERSION; });
}
cudaError_t cudaGetDeviceCount(int* count) {
  return unless_capturing([&] { *count = 1; });
}
cudaError_t cudaSetDevice(int) { return cudaSuccess; }
cudaError_t cudaGetDevice(int* ordinal) { return *ordinal = 0, cudaSuccess; }
cudaError_t cudaDeviceSynchronize() {
  return unless_capturing([] {});
}
cudaError_t cudaStreamSynchronize(cudaStream_t) {
  return unless_capturing([] {});
}
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  return unless_capturing([&] { std::memcpy(properties->name, "Stand-in", 9); });
}

cudaError_t cudaMalloc(void** data, size_t bytes) {
  return bytes > (1U << 30) || posix_memalign(data, 256, bytes) != 0 ? cudaErrorMemoryAllocation
                                                                     : cudaSuccess;
}
cudaError_t cudaFree(void* data) {
  return unless_capturing([&] { std::free(data); });
}
cudaError_t cudaMemset(void* data, int value, size_t bytes) {
  return unless_capturing([&] { std::memset(data, value, bytes); });
}
cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind) {
  return unless_capturing([&] { std::memcpy(to, from, bytes); });
}
cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                         size_t height, cudaMemcpyKind) {
  if (width > to_pitch || width > from_pitch) return cudaErrorInvalidPitchValue;
  for (size_t line = 0; line < height; ++line) {
    std::memcpy(static_cast<char*>(to) + line * to_pitch, static_cast<const char*>(from) + line * from_pitch,
                width);
  }
  return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return unless_capturing([&] { *stream = new CUstream_st; });
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return destroy(stream); }
cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return unless_capturing([&] { *event = new CUevent_st; });
}
cudaError_t cudaEventDestroy(cudaEvent_t event) { return destroy(event); }
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t) {
  return unless_capturing([&] { event->time = clock_seconds; });
}
cudaError_t cudaEventSynchronize(cudaEvent_t) {
  return unless_capturing([] {});
}
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return unless_capturing([&] { *milliseconds = static_cast<float>((end->time - start->time) * 1e3); });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t, cudaStreamCaptureMode) {
  return unless_capturing([] { capturing = new CUgraph_st; });
}
cudaError_t cudaStreamEndCapture(cudaStream_t, cudaGraph_t* graph) {
  *graph = std::exchange(capturing, nullptr);
  return *graph != nullptr ? cudaSuccess : cudaErrorIllegalState;
}
cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return destroy(graph); }
cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long) {
  return unless_capturing([&] { *executable = new CUgraphExec_st{*graph}; });
}
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) { return destroy(executable); }
cudaError_t cudaGraphUpload(cudaGraphExec_t, cudaStream_t) {
  return unless_capturing([] {});
}
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t) {
  return unless_capturing([&] {
    clock_seconds += 1e-5;  // between two replays
    for (const auto& [seconds, work] : executable->work) tilewright::test::enqueue_fake_work(seconds, work);
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
