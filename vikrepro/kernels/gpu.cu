// The kernels that gpu.py launches. One warp does one task, so that its lanes read neighbouring values and
// reductions need no shared memory. Arrays are C-contiguous; maps are (images, rows, columns, channels).
#include <cuda_fp16.h>

typedef long long Index;
constexpr int WARP = 32;

__device__ inline Index task() { return ((Index)blockIdx.x * blockDim.x + threadIdx.x) / WARP; }
__device__ inline int lane() { return threadIdx.x % WARP; }

__device__ inline float warp_sum(float value) {
    for (int distance = WARP / 2; distance > 0; distance /= 2) value += __shfl_xor_sync(0xffffffff, value, distance);
    return value;
}

__device__ inline float warp_max(float value) {
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value = fmaxf(value, __shfl_xor_sync(0xffffffff, value, distance));
    return value;
}

__device__ inline float widen(float value) { return value; }
__device__ inline float widen(__half value) { return __half2float(value); }

// The first value of the window that this warp describes.
template <typename T>
__device__ inline const T* window_of(const T* map, int height, int width, int channels, int rows, int columns,
                                     int step) {
    Index image = task() / (rows * columns);
    int row = task() / columns % rows, column = task() % columns;
    return map + ((image * height + row * step) * width + column * step) * channels;
}

// Writes value(0) ... value(size - 1), contrast-normalised, less mean. Values are computed twice, since storing them
// in half precision would lose the differences of a flat patch. Moments are taken about value(0) for the same reason.
template <typename Value>
__device__ inline void write_normalised(Value value, int size, float variance_floor, float deviation_floor,
                                        const float* mean, __half* out) {
    float origin = value(0), sum = 0, squares = 0;
    for (int k = lane(); k < size; k += WARP) {
        float shifted = value(k) - origin;
        sum += shifted;
        squares += shifted * shifted;
    }
    float level = warp_sum(sum) / size;
    float variance = fmaxf(warp_sum(squares) / size - level * level, 0.0f);
    float scale = 1.0f / (sqrtf(variance + variance_floor) + deviation_floor);
    for (int k = lane(); k < size; k += WARP) out[k] = __float2half((value(k) - origin - level) * scale - mean[k]);
}

// Value k of a window's four quadrant averages or maxima, laid end to end.
__device__ inline float pool_quadrant(const __half* window, int map_width, int channels, int span, bool maximum, int k) {
    int quadrant = k / channels, side = (span + 1) / 2;
    int top = quadrant / 2 * (span - side), left = quadrant % 2 * (span - side);
    float total = 0;
    for (int row = top; row < top + side; ++row)
        for (int column = left; column < left + side; ++column) {
            float code = __half2float(window[((Index)row * map_width + column) * channels + k % channels]);
            total = maximum ? fmaxf(total, code) : total + code;
        }
    return maximum ? total : total / (side * side);
}

extern "C" __global__ void pixel_descriptors(int n_tasks, const float* pixels, int height, int width, int channels,
                                             int rows, int columns, int span, int step, float variance_floor,
                                             float deviation_floor, const float* mean, __half* out) {
    if (task() >= n_tasks) return;
    const float* window = window_of(pixels, height, width, channels, rows, columns, step);
    int line = span * channels, size = span * line;
    auto value = [=](int k) { return window[k / line * width * channels + k % line]; };
    write_normalised(value, size, variance_floor, deviation_floor, mean, out + task() * size);
}

extern "C" __global__ void pooled_descriptors(int n_tasks, const __half* codes, int height, int width, int channels,
                                              int rows, int columns, int span, int step, int maximum, int root,
                                              float variance_floor, float deviation_floor, const float* mean,
                                              __half* out) {
    if (task() >= n_tasks) return;
    const __half* window = window_of(codes, height, width, channels, rows, columns, step);
    auto value = [=](int k) {
        float pooled = pool_quadrant(window, width, channels, span, maximum, k);
        return root ? sqrtf(pooled) : pooled;
    };
    write_normalised(value, 4 * channels, variance_floor, deviation_floor, mean, out + task() * 4 * channels);
}

extern "C" __global__ void triangle(int n_tasks, const __half* whitened, int dimensions, const __half* dots,
                                    int n_dots, const float* handicaps, int n_atoms, const int* runs, int n_runs,
                                    __half* out, int n_codes) {
    if (task() >= n_tasks) return;
    const __half *descriptor = whitened + task() * dimensions, *products = dots + task() * n_dots;
    __half* code = out + task() * n_codes;

    float energy = 0;
    for (int k = lane(); k < dimensions; k += WARP) energy += __half2float(descriptor[k]) * __half2float(descriptor[k]);
    float offset = warp_sum(energy) + 1.0f, typical = sqrtf(offset);
    auto excess = [=](float product) { return sqrtf(fmaxf(offset - 2.0f * product, 0.0f)) - typical; };

    float sum = 0;
    for (int k = lane(); k < n_atoms; k += WARP) sum += excess(__half2float(products[k]) - handicaps[k]);
    float threshold = warp_sum(sum) / n_atoms;

    for (const int* run = runs; run < runs + 4 * n_runs; run += 4) {
        int first_atom = run[0], count = run[1], first_view = run[2], n_views = run[3];
        for (int k = lane(); k < count; k += WARP) {
            // The nearest view has the largest product.
            float best = __half2float(products[first_atom + k]) - handicaps[first_atom + k];
            for (int view = 0; view < n_views; ++view)
                best = fmaxf(best, __half2float(products[first_view + view * count + k]));
            code[k] = __float2half(fmaxf(threshold - excess(best), 0.0f));
        }
        code += count;
    }
}

extern "C" __global__ void cluster_sums(int n_tasks, const __half* rows, int size, const int* clusters,
                                        const float* gains, float* sums) {
    if (task() >= n_tasks) return;
    const __half* row = rows + task() * size;
    float *total = sums + (Index)clusters[task()] * size, gain = gains[task()];
    for (int k = lane(); k < size; k += WARP) atomicAdd(total + k, gain * __half2float(row[k]));
}

// A task is WARP consecutive codes of one box of one image. Codes past `size` are those of the values' negatives.
extern "C" __global__ void pool_boxes(int n_tasks, const __half* values, int height, int width, int size,
                                      const int* boxes, int n_boxes, float power, float threshold, int n_codes,
                                      float* out) {
    int tasks_a_box = (n_codes + WARP - 1) / WARP, k = task() % tasks_a_box * WARP + lane();
    if (task() >= n_tasks || k >= n_codes) return;
    Index pooled = task() / tasks_a_box;
    const int* box = boxes + pooled % n_boxes * 4;
    const __half* map = values + pooled / n_boxes * height * width * size + k % size;
    bool maximum = isinf(power), plain = maximum || power == 1.0f;
    float sign = k < size ? 1.0f : -1.0f, total = 0;
    for (int row = box[0]; row < box[1]; ++row)
        for (int column = box[2]; column < box[3]; ++column) {
            float code = fmaxf(sign * __half2float(map[((Index)row * width + column) * size]) - threshold, 0.0f);
            total = maximum ? fmaxf(total, code) : total + (plain ? code : powf(code, power));
        }
    if (!maximum) total /= (box[1] - box[0]) * (box[3] - box[2]);
    out[pooled * n_codes + k] = plain ? total : powf(total, 1.0f / power);
}

// A thread takes one code of one image through every rectangle, and reads back only what it wrote itself.
template <typename T>
__device__ inline void pool_rectangles(const T* cells, int n_images, int n_cells, int size, int first, int count,
                                       const int* halves, int n_joined, float* out) {
    Index plane = (Index)n_images * count, place = task() * WARP + lane();
    if (place >= plane) return;
    const T* code = cells + place / count * n_cells * size + first + place % count;
    out += place;
    for (int cell = 0; cell < n_cells; ++cell) out[cell * plane] = widen(code[(Index)cell * size]);
    for (int j = 0; j < n_joined; ++j)
        out[(n_cells + j) * plane] = fmaxf(out[halves[2 * j] * plane], out[halves[2 * j + 1] * plane]);
}

// A task is WARP consecutive features of one image.
template <typename T>
__device__ inline void pool_chosen(int n_tasks, const T* cells, int first, int count, int grid, int size,
                                   const int* chosen, int n_chosen, float* out, int n_images) {
    Index image = first + task() % count, feature = task() / count * WARP + lane();
    if (task() >= n_tasks || feature >= n_chosen) return;
    const int* field = chosen + feature * 5;
    const T* code = cells + image * grid * grid * size + field[0];
    float best = widen(code[(Index)(field[1] * grid + field[3]) * size]);
    for (int row = field[1]; row < field[2]; ++row)
        for (int column = field[3]; column < field[4]; ++column)
            best = fmaxf(best, widen(code[(Index)(row * grid + column) * size]));
    out[feature * n_images + image] = best;
}

extern "C" __global__ void pool_rectangles_half(int, const __half* cells, int n_images, int n_cells, int size,
                                                int first, int count, const int* halves, int n_joined, float* out) {
    pool_rectangles(cells, n_images, n_cells, size, first, count, halves, n_joined, out);
}

extern "C" __global__ void pool_rectangles_float(int, const float* cells, int n_images, int n_cells, int size,
                                                 int first, int count, const int* halves, int n_joined, float* out) {
    pool_rectangles(cells, n_images, n_cells, size, first, count, halves, n_joined, out);
}

extern "C" __global__ void pool_chosen_half(int n_tasks, const __half* cells, int first, int count, int grid, int size,
                                            const int* chosen, int n_chosen, float* out, int n_images) {
    pool_chosen(n_tasks, cells, first, count, grid, size, chosen, n_chosen, out, n_images);
}

extern "C" __global__ void pool_chosen_float(int n_tasks, const float* cells, int first, int count, int grid, int size,
                                             const int* chosen, int n_chosen, float* out, int n_images) {
    pool_chosen(n_tasks, cells, first, count, grid, size, chosen, n_chosen, out, n_images);
}

// Each step solves exactly for the atom that would move most. A lane owns every WARP-th code and correlation.
extern "C" __global__ void lasso(int n_tasks, float* correlations, const float* gram, int size, float penalty,
                                 float tolerance, int max_steps, float* codes, float* unsolved) {
    if (task() >= n_tasks) return;
    float *residual = correlations + task() * size, *code = codes + task() * size, move = 0;
    int atom = 0;
    for (int step = 0; step < max_steps; ++step) {
        float best_move = 0;
        int best_atom = 0;
        for (int k = lane(); k < size; k += WARP) {
            if (k == atom) code[k] += move;
            residual[k] -= move * gram[(Index)atom * size + k];
            float free = code[k] + residual[k], wanted = copysignf(fmaxf(fabsf(free) - penalty, 0.0f), free) - code[k];
            if (fabsf(wanted) > fabsf(best_move)) best_move = wanted, best_atom = k;
        }
        float largest = warp_max(fabsf(best_move));
        if (largest <= tolerance) return;
        atom = (int)warp_max(fabsf(best_move) == largest ? (float)best_atom : -1.0f);
        move = warp_sum(lane() == atom % WARP ? best_move : 0.0f);
    }
    atomicAdd(unsolved, 1.0f);
}
