// Stands in for CUDA on a CPU, so that the kernels compile as C++. A block's threads are coroutines that take turns,
// and so meet at each shuffle and barrier.
#include <math.h>
#include <ucontext.h>

#include <utility>

#define __device__
#define __global__
#define __shared__ static
#define __launch_bounds__(...)
#define alignas(bytes)

typedef _Float16 __half;
inline float __half2float(__half value) { return value; }
inline __half __float2half(float value) { return value; }
template <typename T> inline void atomicAdd(T* total, T value) { *total += value; }

static struct { unsigned x; } blockIdx, blockDim, threadIdx;

namespace emulator {
constexpr int MAX_THREADS = 1024;
static ucontext_t scheduler, threads[MAX_THREADS];
static char stacks[MAX_THREADS][1 << 15];
static bool finished[MAX_THREADS];
static unsigned meetings[MAX_THREADS];
static void (*kernel)();

inline void run_thread() {
    kernel();
    finished[threadIdx.x] = true;
}

inline void run_block() {
    for (unsigned thread = 0; thread < blockDim.x; ++thread) {
        getcontext(&threads[thread]);
        threads[thread].uc_stack = {stacks[thread], 0, sizeof stacks[thread]};
        threads[thread].uc_link = &scheduler;
        makecontext(&threads[thread], run_thread, 0);
        finished[thread] = meetings[thread] = 0;
    }
    for (bool waiting = true; std::exchange(waiting, false);)
        for (threadIdx.x = 0; threadIdx.x < blockDim.x; ++threadIdx.x) {
            if (finished[threadIdx.x]) continue;
            swapcontext(&scheduler, &threads[threadIdx.x]);
            waiting |= !finished[threadIdx.x];
        }
}

// Returns what every lane of this warp offers.
template <typename T>
const T* exchange(T value) {
    static T offered[2][MAX_THREADS];
    T* turn = offered[meetings[threadIdx.x]++ % 2];
    turn[threadIdx.x] = value;
    swapcontext(&threads[threadIdx.x], &scheduler);
    return turn + threadIdx.x / 32 * 32;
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
template <> constexpr char code<double> = 'd';
template <> constexpr char code<__half> = 'e';

// The parameters' NumPy type codes, in capitals for arrays.
template <typename... Parameters>
const char* signature(void (*)(Parameters...)) {
    static const char codes[] = {code<Parameters>..., 0};
    return codes;
}

template <typename... Parameters>
void launch(void (*function)(Parameters...), unsigned blocks, unsigned n_threads, void** arguments) {
    static auto chosen = function;
    static void** given;
    chosen = function, given = arguments, blockDim.x = n_threads;
    kernel = [] { call(chosen, given, std::index_sequence_for<Parameters...>()); };
    for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) run_block();
}
}  // namespace emulator

template <typename T>
T __shfl_xor_sync(unsigned, T value, int distance) { return emulator::exchange(value)[threadIdx.x % 32 ^ distance]; }

inline void __syncthreads() { emulator::exchange(0); }

// The tensor cores' mma.m16n8k16, which tiles.cu calls. Lanes 4 r to 4 r + 3 hold four values each of row r.
template <typename Share>
void multiply_add(float (&sums)[4], Share upper, Share lower, Share swept) {
    struct Values { __half values[3][4]; } own;
    Share shares[] = {upper, lower, swept};
    __builtin_memcpy(&own, shares, sizeof own);
    const Values* all = emulator::exchange(own);
    int row = threadIdx.x % 32 / 4, pair = threadIdx.x % 4;
    for (int i = 0; i < 4; ++i)
        for (int k = 0; k < 16; ++k)
            sums[i] += (float)all[4 * row + k / 4].values[i / 2][k % 4] *
                       (float)all[4 * (2 * pair + i % 2) + k / 4].values[2][k % 4];
}

#define EXPORT(name)                                                               \
    extern "C" const char* signature_##name() { return emulator::signature(name); } \
    extern "C" void launch_##name(unsigned blocks, unsigned threads, void** arguments) { emulator::launch(name, blocks, threads, arguments); }
