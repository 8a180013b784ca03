// The two steps of K-means. A task is one sample.

extern "C" __global__ void best_atoms(int n_tasks, const __half* dots, int size, const float* handicaps,
                                      int either_sign, int* clusters, float* gains) {
    if (task() >= n_tasks) return;
    const __half* products = dots + task() * size;
    float best = -1e30f;
    int where = 0;
    CHUNKS(k, size) {
        Floats product = load(products + k), handicap = load(handicaps + k);
        EACH(i) {
            float merit = (either_sign ? fabsf(product[i]) : product[i]) - handicap[i];
            if (merit > best) best = merit, where = k + i;
        }
    }
    bool wins = best == warp_max(best);
    where = -warp_max(wins ? -where : -size);
    if (lane() == 0) clusters[task()] = where, gains[task()] = widen(products[where]);
}

extern "C" __global__ void cluster_sums(int n_tasks, const __half* rows, int size, const int* clusters,
                                        const float* gains, float* sums) {
    if (task() >= n_tasks) return;
    const __half* row = rows + task() * size;
    float *total = sums + (Index)clusters[task()] * size, gain = gains[task()];
    for (int k = lane(); k < size; k += WARP) atomicAdd(total + k, gain * widen(row[k]));
}
