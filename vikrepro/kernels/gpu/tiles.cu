// Pooled codes of short descriptors, straight from the tensor cores: no product is ever stored.
//
// A warp holds HELD tiles of eight rows in registers, and sweeps other tiles past them. It holds descriptors and sweeps
// the atoms to find each descriptor's mean distance; then it holds atoms and sweeps an image's descriptors to pool.
// A row has STEPS x 16 values, and a tile is stored as [step][row][16], so that a lane's share of a step is one load.
// That is not the instruction's own order within a step, but both sides of a product share it.

#ifndef STEPS
#define STEPS 7
#endif
constexpr int HELD = 8, TILE = 8;
constexpr float ABSENT = -1e30f;  // the squared length of a padding row, which makes its distances and codes zero

struct alignas(8) Share { unsigned low, high; };
struct alignas(8) Pair { float values[2]; };

#ifdef __CUDA_ARCH__
// Adds the products of two tiles (upper, lower) with a third. Lane 4 r + c gets rows r of the two by rows 2 c, 2 c + 1.
__device__ inline void multiply_add(float (&sums)[4], Share upper, Share lower, Share swept) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(upper.low), "r"(lower.low), "r"(upper.high), "r"(lower.high), "r"(swept.low), "r"(swept.high));
#else
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%8}, {%0,%1,%2,%3};"
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%6,%7}, {%9}, {%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(upper.low), "r"(lower.low), "r"(upper.high), "r"(lower.high), "r"(swept.low), "r"(swept.high));
#endif
}
#endif

// A task is one tile. Each image's `n_rows` rows are taken in `order`, where -1 is padding, and multiplied by `scale`.
extern "C" __global__ void pack(int n_tasks, const __half* rows, int n_images, int n_rows, int depth, const int* order,
                                int n_tiles, float scale, __half* tiles, float* norms) {
    if (task() >= n_tasks) return;
    int image = (unsigned)task() / n_tiles, row = order[(unsigned)task() % n_tiles * TILE + lane() / 4];
    bool present = row >= 0 && image < n_images;
    const __half* source = rows + ((Index)image * n_rows + row) * depth;
    float norm = 0;
#pragma unroll
    for (int step = 0; step < STEPS; ++step) {
        struct alignas(8) Four { __half values[4]; } share;
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            int k = 16 * step + lane() % 4 * 4 + i;
            float value = present && k < depth ? widen(source[k]) : 0.0f;
            norm += value * value;
            share.values[i] = __float2half(scale * value);
        }
        ((Four*)tiles)[(task() * STEPS + step) * WARP + lane()] = share;
    }
    norm = warp_sum(norm, 4);
    if (lane() % 4 == 0) norms[task() * TILE + lane() / 4] = present ? norm : ABSENT;
}

__device__ inline void load_tile(Share (&shares)[STEPS], const __half* tiles, Index tile) {
#pragma unroll
    for (int step = 0; step < STEPS; ++step) shares[step] = ((const Share*)tiles)[(tile * STEPS + step) * WARP + lane()];
}

#define EACH_HELD(h) _Pragma("unroll") for (int h = 0; h < HELD; ++h)

struct Held {
    Share shares[HELD][STEPS];
    float norms[HELD];

    __device__ Held(const __half* tiles, const float* all_norms, Index group) {
        EACH_HELD(h) {
            load_tile(shares[h], tiles, group * HELD + h);
            norms[h] = all_norms[(group * HELD + h) * TILE + lane() / 4];
        }
    }

    // Calls visit(h, column, value) for this lane's row of each held tile h and its two rows of the swept tile.
    // The atoms are packed times -2, so the value is their distance, or else -2 times their product.
    template <bool distances, typename Visit>
    __device__ void meet(const __half* tiles, const float* all_norms, Index tile, Visit visit) {
        Share swept[STEPS];
        load_tile(swept, tiles, tile);
        Pair other = ((const Pair*)all_norms)[tile * 4 + lane() % 4];
        float sums[HELD / 2][4];
        EACH_HELD(h) for (int column = 0; column < 2; ++column) sums[h / 2][h % 2 * 2 + column] = 0;
#pragma unroll
        for (int step = 0; step < STEPS; ++step)
#pragma unroll
            for (int h = 0; h < HELD; h += 2) multiply_add(sums[h / 2], shares[h][step], shares[h + 1][step], swept[step]);
        EACH_HELD(h) for (int column = 0; column < 2; ++column) {
            float value = sums[h / 2][h % 2 * 2 + column];
            visit(h, column, distances ? sqrtf(fmaxf(value + norms[h] + other.values[column], 0.0f)) : value);
        }
    }
};

// A task is HELD tiles of descriptors.
extern "C" __global__ void __launch_bounds__(128, STEPS <= 7 ? 3 : 2)
mean_distances(int n_tasks, const __half* tiles, const float* norms, const __half* atoms, const float* atom_norms,
               int n_atoms, float* means) {
    if (task() >= n_tasks) return;
    Held held(tiles, norms, task());
    float totals[HELD] = {};
    for (int tile = 0; tile * TILE < n_atoms; ++tile)
        held.meet<true>(atoms, atom_norms, tile, [&](int h, int, float distance) { totals[h] += distance; });
    EACH_HELD(h) {
        float total = warp_sum(totals[h], 4);
        if (lane() % 4 == 0) means[(task() * HELD + h) * TILE + lane() / 4] = total / n_atoms;
    }
}

template <bool triangle, bool maximum>
__device__ inline void pool_box(Held& held, const __half* tiles, const float* norms, const float* means,
                                float threshold, int tile, int stop, float (&totals)[HELD]) {
    for (; tile < stop; ++tile) {
        Pair reach = triangle ? ((const Pair*)means)[tile * 4 + lane() % 4] : Pair{};
        held.meet<triangle>(tiles, norms, tile, [&](int h, int column, float value) {
            float excess = triangle ? reach.values[column] - value : -0.5f * value - threshold;
            totals[h] = maximum ? fmaxf(totals[h], excess) : totals[h] + fmaxf(excess, 0.0f);
        });
    }
}

// A task is HELD tiles of atoms and one image. A row of `boxes` is (tiles, positions, whether to take the maximum).
template <bool triangle>
__device__ inline void pool_tiles(int n_tasks, const __half* tiles, const float* norms, const float* means,
                                  float threshold, int n_tiles, const __half* atoms, const float* atom_norms,
                                  int n_atoms, const int* boxes, int n_boxes, float* out) {
    if (task() >= n_tasks) return;
    unsigned n_groups = (n_atoms + HELD * TILE - 1) / (HELD * TILE);
    unsigned group = (unsigned)task() % n_groups, image = (unsigned)task() / n_groups;
    Held held(atoms, atom_norms, group);
    int tile = image * n_tiles;
    for (int box = 0; box < n_boxes; ++box) {
        bool maximum = boxes[3 * box + 2];
        float totals[HELD] = {};
        int stop = tile + boxes[3 * box];
        if (maximum) pool_box<triangle, true>(held, tiles, norms, means, threshold, tile, stop, totals);
        else pool_box<triangle, false>(held, tiles, norms, means, threshold, tile, stop, totals);
        tile = stop;
        EACH_HELD(h) {
            float total = maximum ? warp_max(totals[h], 4) : warp_sum(totals[h], 4) / boxes[3 * box + 1];
            int atom = (group * HELD + h) * TILE + lane() / 4;
            if (lane() % 4 == 0 && atom < n_atoms) out[((Index)image * n_boxes + box) * n_atoms + atom] = total;
        }
    }
}

extern "C" __global__ void __launch_bounds__(128, STEPS <= 7 ? 3 : 2)
pool_triangles(int n_tasks, const __half* tiles, const float* norms, const float* means, int n_tiles,
               const __half* atoms, const float* atom_norms, int n_atoms, const int* boxes, int n_boxes, float* out) {
    pool_tiles<true>(n_tasks, tiles, norms, means, 0, n_tiles, atoms, atom_norms, n_atoms, boxes, n_boxes, out);
}

extern "C" __global__ void __launch_bounds__(128, STEPS <= 7 ? 3 : 2)
pool_thresholds(int n_tasks, const __half* tiles, const float* norms, float threshold, int n_tiles,
                const __half* atoms, const float* atom_norms, int n_atoms, const int* boxes, int n_boxes, float* out) {
    pool_tiles<false>(n_tasks, tiles, norms, nullptr, threshold, n_tiles, atoms, atom_norms, n_atoms, boxes, n_boxes, out);
}
