// Stands in for CUDA on a CPU, so that gpu.cu compiles as C++. A warp's lanes are coroutines that meet at each shuffle.
#include <math.h>
#include <ucontext.h>

#include <functional>
#include <utility>

#define __device__
#define __global__

typedef _Float16 __half;
inline float __half2float(__half value) { return value; }
inline __half __float2half(float value) { return value; }
inline void atomicAdd(float* total, float value) { *total += value; }

static struct { unsigned x; } blockIdx, blockDim, threadIdx;

namespace emulator {
static ucontext_t scheduler, lanes[32];
static char stacks[32][1 << 16];
static bool finished[32];
static float offered[2][32];
static unsigned shuffles[32];
static std::function<void()> kernel;

inline void run_lane() {
    kernel();
    finished[threadIdx.x % 32] = true;
}

inline void run_warp(unsigned first_thread) {
    for (int lane = 0; lane < 32; ++lane) {
        getcontext(&lanes[lane]);
        lanes[lane].uc_stack = {stacks[lane], 0, sizeof stacks[lane]};
        lanes[lane].uc_link = &scheduler;
        makecontext(&lanes[lane], run_lane, 0);
        finished[lane] = shuffles[lane] = 0;
    }
    for (bool waiting = true; std::exchange(waiting, false);)
        for (int lane = 0; lane < 32; ++lane) {
            if (finished[lane]) continue;
            threadIdx.x = first_thread + lane;
            swapcontext(&scheduler, &lanes[lane]);
            waiting |= !finished[lane];
        }
}

template <typename... Parameters, size_t... I>
void call(void (*function)(Parameters...), void** arguments, std::index_sequence<I...>) {
    function(*static_cast<Parameters*>(arguments[I])...);
}

template <typename T> constexpr char code = '?';
template <typename T> constexpr char code<const T> = code<T>;
template <typename T> constexpr char code<T*> = code<T> - 'a' + 'A';
template <> constexpr char code<int> = 'i';
template <> constexpr char code<float> = 'f';
template <> constexpr char code<__half> = 'e';

// The parameters' NumPy type codes, in capitals for arrays.
template <typename... Parameters>
const char* signature(void (*)(Parameters...)) {
    static const char codes[] = {code<Parameters>..., 0};
    return codes;
}

template <typename... Parameters>
void launch(void (*function)(Parameters...), unsigned blocks, unsigned threads, void** arguments) {
    kernel = [=] { call(function, arguments, std::index_sequence_for<Parameters...>()); };
    blockDim.x = threads;
    for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x)
        for (unsigned thread = 0; thread < threads; thread += 32) run_warp(thread);
}
}  // namespace emulator

inline float __shfl_xor_sync(unsigned, float value, int distance) {
    using namespace emulator;
    unsigned lane = threadIdx.x % 32, turn = shuffles[lane]++ % 2;
    offered[turn][lane] = value;
    swapcontext(&lanes[lane], &scheduler);
    return offered[turn][lane ^ distance];
}

#define EXPORT(name)                                                               \
    extern "C" const char* signature_##name() { return emulator::signature(name); } \
    extern "C" void launch_##name(unsigned blocks, unsigned threads, void** arguments) { emulator::launch(name, blocks, threads, arguments); }
