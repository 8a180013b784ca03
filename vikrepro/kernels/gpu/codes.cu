// Triangle codes from stored products, and the pooling of stored codes.

// A task is one descriptor.
extern "C" __global__ void triangle(int n_tasks, const __half* whitened, int dimensions, const __half* dots,
                                    int n_dots, const float* handicaps, int n_atoms, const int* runs, int n_runs,
                                    float threshold, __half* out, int n_codes) {
    if (task() >= n_tasks) return;
    const __half *descriptor = whitened + task() * dimensions, *products = dots + task() * n_dots;
    __half* code = out + task() * n_codes;

    float energy = 0;
    for (int k = lane(); k < dimensions; k += WARP) energy += widen(descriptor[k]) * widen(descriptor[k]);
    float offset = warp_sum(energy) + 1.0f, typical = sqrtf(offset);
    auto excess = [=](float product) { return sqrtf(fmaxf(offset - 2.0f * product, 0.0f)) - typical; };
    auto handicapped = [=](int atom) {
        Floats product = load(products + atom), handicap = load(handicaps + atom);
        EACH(i) product[i] -= handicap[i];
        return product;
    };

    float sum = 0, squares = 0;
    CHUNKS(k, n_atoms) {
        Floats product = handicapped(k);
        EACH(i) product[i] = excess(product[i]), sum += product[i], squares += product[i] * product[i];
    }
    float mean = warp_sum(sum) / n_atoms;
    float reach = mean - threshold * sqrtf(fmaxf(warp_sum(squares) / n_atoms - mean * mean, 0.0f));

    for (const int* run = runs; run < runs + 4 * n_runs; run += 4) {
        int first_atom = run[0], count = run[1], first_view = run[2], n_views = run[3];
        CHUNKS(k, count) {
            Floats best = handicapped(first_atom + k);
            for (int view = 0; view < n_views; ++view) {  // the nearest has the largest product
                Floats product = load(products + first_view + view * count + k);
                EACH(i) best[i] = fmaxf(best[i], product[i]);
            }
            EACH(i) best[i] = fmaxf(reach - excess(best[i]), 0.0f);
            store(code + k, best);
        }
        code += count;
    }
}

// A task is WARP consecutive chunks of codes of one box of one image.
extern "C" __global__ void pool_boxes(int n_tasks, const __half* codes, int height, int width, int size,
                                      const int* boxes, int n_boxes, float power, float* out) {
    int tasks_a_box = (size + WARP * WIDTH - 1) / (WARP * WIDTH), k = (task() % tasks_a_box * WARP + lane()) * WIDTH;
    if (task() >= n_tasks || k >= size) return;
    Index pooled = task() / tasks_a_box;
    const int* box = boxes + pooled % n_boxes * 4;
    const __half* corner = codes + ((pooled / n_boxes * height + box[0]) * width + box[2]) * size + k;
    int rows = box[1] - box[0], columns = box[3] - box[2];
    bool maximum = isinf(power), plain = maximum || power == 1.0f;
    Floats total = plain ? reduce_box(corner, width, size, rows, columns, maximum, [](float code) { return code; })
                         : reduce_box(corner, width, size, rows, columns, false,
                                      [=](float code) { return powf(code, power); });
    if (!maximum) EACH(i) total[i] /= rows * columns;
    if (!plain) EACH(i) total[i] = powf(total[i], 1.0f / power);
    *(Floats*)(out + pooled * size + k) = total;
}
