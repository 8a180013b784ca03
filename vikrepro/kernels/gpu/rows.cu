// The solver's sums along rows, in double precision. One block does one row: a problem.

__device__ inline double block_sum(double value) {
    __shared__ double warps[WARP];
    value = warp_sum(value);
    if (lane() == 0) warps[threadIdx.x / WARP] = value;
    __syncthreads();
    value = warp_sum(lane() < blockDim.x / WARP ? warps[lane()] : 0.0);
    __syncthreads();
    return value;
}

#define ROW(k, size) for (Index k = (Index)blockIdx.x * size + threadIdx.x; k < (Index)(blockIdx.x + 1) * size; k += blockDim.x)

extern "C" __global__ void row_dots(int size, const double* left, const double* right, double* out) {
    double total = 0;
    ROW(k, size) total += left[k] * right[k];
    total = block_sum(total);
    if (threadIdx.x == 0) out[blockIdx.x] = total;
}

struct Derivatives { double value, first, second; };

__device__ inline Derivatives derivatives(bool logistic, double slack) {
    double excess = fmax(slack, 0.0);
    if (!logistic) return {excess * excess, 2 * excess, slack > 0 ? 2.0 : 0.0};
    double decay = exp(-fabs(slack)), larger = 1 / (1 + decay);
    return {excess + log1p(decay), slack > 0 ? larger : decay * larger, decay * larger * larger};
}

extern "C" __global__ void __launch_bounds__(1024)
loss_terms(int size, int logistic, float margin, const double* signs, const double* shares, const double* scores,
           double* values, double* curvatures, double* residuals) {
    double total = 0, curvature = 0;
    ROW(k, size) {
        Derivatives loss = derivatives(logistic, margin - signs[k] * scores[k]);
        total += shares[k] * loss.value, curvature += shares[k] * loss.second;
        residuals[k] = -signs[k] * shares[k] * loss.first;
    }
    total = block_sum(total), curvature = block_sum(curvature);
    if (threadIdx.x == 0) values[blockIdx.x] = total, curvatures[blockIdx.x] = curvature;
}

// Every thread has the same sums, and so takes the same steps.
extern "C" __global__ void __launch_bounds__(1024)
line_search(int size, int logistic, float margin, const double* signs, const double* shares, const double* scores,
            const double* moved, const double* slope, const double* bend, int max_steps, float tolerance, double* out) {
    double step = 0, low = 0, high = 1e300;
    for (int count = 0; count < max_steps; ++count) {
        double first = 0, second = 0, previous = step;
        ROW(k, size) {
            Derivatives loss = derivatives(logistic, margin - signs[k] * (scores[k] + step * moved[k]));
            first -= shares[k] * loss.first * signs[k] * moved[k];
            second += shares[k] * loss.second * moved[k] * moved[k];
        }
        first = block_sum(first) + slope[blockIdx.x] + step * bend[blockIdx.x];
        second = block_sum(second) + bend[blockIdx.x];
        low = first < 0 ? step : low, high = first > 0 ? step : high;
        double newton = step - first / fmax(second, 1e-300);
        step = low <= newton && newton <= high ? newton : (low + high) / 2;
        if (fabs(step - previous) <= tolerance * step) break;
    }
    if (threadIdx.x == 0) out[blockIdx.x] = step;
}
