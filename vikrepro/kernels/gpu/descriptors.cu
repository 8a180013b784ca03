// Contrast-normalised descriptors. A task is one window of a map.

template <typename T>
__device__ inline const T* window_of(const T* map, int height, int width, int channels, int rows, int columns,
                                     int step) {
    unsigned window = task(), line = window / columns;
    return map + (((Index)(line / rows) * height + line % rows * step) * width + window % columns * step) * channels;
}

// Writes chunk(0) ... chunk(size - WIDTH), contrast-normalised, less mean. Values are computed twice, since storing
// them in half precision would lose the differences of a flat patch. Moments are taken about the first for that reason.
template <typename Values>
__device__ inline void write_normalised(Values chunk, int size, float variance_floor, float deviation_floor,
                                        const float* mean, __half* out) {
    float origin = chunk(0)[0], sum = 0, squares = 0;
    CHUNKS(k, size) {
        Floats values = chunk(k);
        EACH(i) sum += values[i] - origin, squares += (values[i] - origin) * (values[i] - origin);
    }
    float level = warp_sum(sum) / size;
    float variance = fmaxf(warp_sum(squares) / size - level * level, 0.0f);
    float scale = 1.0f / (sqrtf(variance + variance_floor) + deviation_floor);
    CHUNKS(k, size) {
        Floats values = chunk(k), centre = load(mean + k);
        EACH(i) values[i] = (values[i] - origin - level) * scale - centre[i];
        store(out + k, values);
    }
}

// SPAN and CHANNELS are compiled in, which spares a division for each value.
#ifndef SPAN
#define SPAN 4
#define CHANNELS 3
#endif

extern "C" __global__ void pixel_descriptors(int n_tasks, const float* pixels, int height, int width, int rows,
                                             int columns, int step, float variance_floor, float deviation_floor,
                                             const float* mean, __half* out) {
    if (task() >= n_tasks) return;
    const float* window = window_of(pixels, height, width, CHANNELS, rows, columns, step);
    constexpr unsigned line = SPAN * CHANNELS, size = SPAN * line;
    auto chunk = [=](unsigned k) { return load(window + k / line * width * CHANNELS + k % line); };
    write_normalised(chunk, size, variance_floor, deviation_floor, mean, out + task() * size);
}

// The values are a window's four quadrant averages or maxima, laid end to end.
extern "C" __global__ void pooled_descriptors(int n_tasks, const __half* codes, int height, int width, int rows,
                                              int columns, int step, int maximum, int root, float variance_floor,
                                              float deviation_floor, const float* mean, __half* out) {
    if (task() >= n_tasks) return;
    const __half* window = window_of(codes, height, width, CHANNELS, rows, columns, step);
    constexpr int side = (SPAN + 1) / 2;
    auto chunk = [=](unsigned k) {
        int quadrant = k / CHANNELS, corner = (quadrant / 2 * width + quadrant % 2) * (SPAN - side);
        Floats pooled = reduce_box(window + (Index)corner * CHANNELS + k % CHANNELS, width, CHANNELS, side, side,
                                   maximum, [=](float code) { return code * (1.0f / (side * side)); });
        if (root) EACH(i) pooled[i] = sqrtf(pooled[i]);
        return pooled;
    };
    write_normalised(chunk, 4 * CHANNELS, variance_floor, deviation_floor, mean, out + task() * 4 * CHANNELS);
}
