// Maxima over rectangles of superpixels.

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
