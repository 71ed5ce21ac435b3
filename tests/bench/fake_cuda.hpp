// A stand-in for the CUDA runtime. Memory is the host's; work runs on the calling thread, and takes as long
// on a make-believe clock as it says it does.
#pragma once

#include <functional>

namespace tilewright::test {

// Runs `work` now, or with each launch of the graph that is being captured.
void enqueue_fake_work(double seconds, const std::function<void()>& work);

// The clock runs on, and no graph records it.
void spend_host_time(double seconds);

double fake_clock();

}  // namespace tilewright::test
