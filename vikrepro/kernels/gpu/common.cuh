// What every CUDA file here is compiled after. Arrays are C-contiguous; maps are (images, rows, columns, channels).
// Unless a file says otherwise one warp does one task, so that its lanes read neighbouring values.
#include <cuda_fp16.h>

#ifndef WIDTH
#define WIDTH 1  // values that a lane reads at once: 8 where the sizes allow it
#endif

typedef long long Index;
constexpr int WARP = 32;

__device__ inline Index task() { return ((Index)blockIdx.x * blockDim.x + threadIdx.x) / WARP; }
__device__ inline int lane() { return threadIdx.x % WARP; }

// Reductions over aligned groups of `lanes` lanes. Every lane gets the result.
template <typename T>
__device__ inline T warp_sum(T value, int lanes = WARP) {
    for (int distance = lanes / 2; distance > 0; distance /= 2) value += __shfl_xor_sync(0xffffffff, value, distance);
    return value;
}

__device__ inline float warp_max(float value, int lanes = WARP) {
    for (int distance = lanes / 2; distance > 0; distance /= 2)
        value = fmaxf(value, __shfl_xor_sync(0xffffffff, value, distance));
    return value;
}

__device__ inline float widen(float value) { return value; }
__device__ inline float widen(__half value) { return __half2float(value); }

template <typename T>
struct alignas(WIDTH * sizeof(T)) Chunk {
    T values[WIDTH];
    __device__ T& operator[](int i) { return values[i]; }
};
typedef Chunk<float> Floats;

#define EACH(i) _Pragma("unroll") for (int i = 0; i < WIDTH; ++i)
#define CHUNKS(k, size) for (int k = lane() * WIDTH; k < (size); k += WARP * WIDTH)

template <typename T>
__device__ inline Floats load(const T* source) {
    Chunk<T> stored = *(const Chunk<T>*)source;
    Floats wide;
    EACH(i) wide[i] = widen(stored[i]);
    return wide;
}

__device__ inline void store(__half* target, Floats wide) {
    Chunk<__half> stored;
    EACH(i) stored[i] = __float2half(wide[i]);
    *(Chunk<__half>*)target = stored;
}

// Returns the sum or the maximum of term(code) over a box of a map, for one chunk of codes that are not negative.
template <typename Term>
__device__ inline Floats reduce_box(const __half* corner, int map_width, int channels, int rows, int columns,
                                    bool maximum, Term term) {
    Floats total = {};
    for (int row = 0; row < rows; ++row)
#pragma unroll 3
        for (int column = 0; column < columns; ++column) {
            Floats code = load(corner + ((Index)row * map_width + column) * channels);
            if (maximum) EACH(i) total[i] = fmaxf(total[i], code[i]);
            else EACH(i) total[i] += term(code[i]);
        }
    return total;
}
