// The lasso by greedy coordinate descent: each step solves exactly for the atom that would move most.
// One block does one descriptor. A thread keeps OWNED codes and their residual correlations in registers.

#ifndef OWNED
#define OWNED 16
#define THREADS 64
#endif

struct Move { float amount; int atom; };

__device__ inline Move largest_in_warp(Move move) {
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        Move other = {__shfl_xor_sync(0xffffffff, move.amount, distance), __shfl_xor_sync(0xffffffff, move.atom, distance)};
        float excess = fabsf(other.amount) - fabsf(move.amount);
        if (excess > 0 || (excess == 0 && other.atom < move.atom)) move = other;
    }
    return move;
}

// Overwrites the correlations with the codes.
extern "C" __global__ void __launch_bounds__(THREADS)
lasso(int size, float* correlations, const float* gram, float penalty, float tolerance, int max_steps, int* unsolved) {
    __shared__ Move offers[2][WARP];
    float *row = correlations + (Index)blockIdx.x * size, residual[OWNED], code[OWNED] = {};
#define EACH_OWNED(i, k) _Pragma("unroll") for (int i = 0, k = threadIdx.x; i < OWNED; ++i, k += THREADS)
    EACH_OWNED(i, k) residual[i] = k < size ? row[k] : 0.0f;
    for (int step = 0;; ++step) {
        Move move = {0.0f, 0};
        EACH_OWNED(i, k) {
            float free = code[i] + residual[i], shrunk = free - fminf(fmaxf(free, -penalty), penalty);
            if (fabsf(shrunk - code[i]) > fabsf(move.amount)) move = {shrunk - code[i], k};
        }
        move = largest_in_warp(move);
        if (THREADS > WARP) {
            if (lane() == 0) offers[step % 2][threadIdx.x / WARP] = move;
            __syncthreads();
            move = largest_in_warp(lane() < THREADS / WARP ? offers[step % 2][lane()] : Move{0.0f, 0});
        }
        if (fabsf(move.amount) <= tolerance) break;
        if (step == max_steps) {
            if (threadIdx.x == 0) atomicAdd(unsolved, 1);
            break;
        }
        const float* products = gram + (Index)move.atom * size;
        EACH_OWNED(i, k) {
            if (k < size) residual[i] -= move.amount * products[k];
            if (k == move.atom) code[i] += move.amount;
        }
    }
    EACH_OWNED(i, k) if (k < size) row[k] = code[i];
}
