# The profiles that `dvc repro` runs. `make repro PROFILE=...` sets this line while it runs.
run: [demo]

# docs/reproducing.md describes each setting. A notebook reads `shared` (Hui) or `jia`, then its own section.
profiles:
  demo:
    shared:
      dataset: digits
      labels_per_class: 10
      folds: 3
      n_validation: 300
      lower_sizes: [16, 24]
      n_patches: 1500
      n_components: [null, 24, 32]
      invariances: [rotate45, rotate90, mirror, invert]
      penalties: [1.0e-3]  # only one, solved tightly, so that rounding cannot sway the stored outputs
      tolerance: 1.0e-8
      seed: 0
      device: cpu  # the outputs stored in notebooks/ come from a CPU
    tour: {size: 32}
    screening: {size: 32}
    table2: {size: 32, base_size: 120}
    table3: {size: 128, base_size: 120, n_seeds: 2, fractions: [0.5]}
    table4: {dataset: digits, size: 64, base_size: 60, image_side: 24, learn_from: training, lasso_penalty: 0.5}
    table5: {size: 128, base_size: 120, n_train: 600}
    labels: {size: 128, n_train: 600, label_counts: [5, 10]}
    mnist_control: {size: 32, n_train: 600}
    pooling: {size: 32, n_train: 600}
    sensitivity: {size: 32, n_patches: 600}
    vik_fields: {size: 16, n_train: 600, n_features: 64}
    choice: {size: 8, n_patches: 400, n_train: 600, n_features: 32}
    choice_mnist: {size: 8, n_patches: 200, n_train: 400, n_validation: 100, n_features: 16}
    ablation: {preset: photos, size: 32, other_sizes: [64], n_patches: 600, n_viewed: 100, n_suppressed: 20}
    best_cifar10:
      {preset: photos, size: 64, n_train: 600, n_viewed: 100, n_suppressed: 20, folds_id: beyond.cifar10_400, whole_id: beyond.cifar10}
    best_stl10:
      {preset: photos, size: 64, n_train: 600, n_viewed: 100, n_suppressed: 20, n_anchors: 300, folds_id: beyond.stl10}
    best_mnist: {preset: writing, size: 32, n_train: 600, n_viewed: 100, n_suppressed: 20, whole_id: beyond.mnist}
    jia:
      dataset: digits
      n_train: 400
      normalisation: jia
      n_validation: 100
      n_patches: 1500
      penalties: [1.0e-3]
      tolerance: 1.0e-8
      seed: 0
      device: cpu
    jia_table1: {n_codes: 8}
    jia_grafting:
      {n_codes: 8, active_sizes: [0, 4], small_train: 200, small_codes: 2, sparsities: [0.1, 0.03]}
    jia_figure5: {n_codes: 2, max_features: 64}
    jia_table2: {n_codes: 32}
    jia_mnist: {dataset: digits, n_codes: 8}
    jia_caltech: {dataset: mixed_digits, n_codes: 16, labels_per_class: 10, tests_per_class: 30, folds: 3}
  quick:
    shared:
      dataset: cifar10
      labels_per_class: 200
      folds: 3
      n_validation: 5000
      lower_sizes: [100, 200]
      n_patches: 30000
      n_components: [null, 96, 256]
      invariances: [rotate45, rotate90, mirror, invert]
      penalties: [5.0e-5, 1.0e-4, 2.0e-4, 4.0e-4, 8.0e-4]
      tolerance: 1.0e-3
      seed: 0
      device: auto
    tour: {size: 200}
    screening: {size: 200}
    table2: {size: 200, base_size: 750}
    table3: {size: 800, base_size: 750, n_seeds: 2, fractions: [0.5]}
    table4:
      dataset: stl10
      size: 800
      base_size: 750
      labels_per_class: 100
      penalties: [1.25e-5, 2.5e-5, 5.0e-5, 1.0e-4, 2.0e-4, 4.0e-4, 8.0e-4, 1.6e-3, 3.2e-3]
      variance_floor: 0.3
      image_side: 32
      learn_from: training
      lasso_penalty: 1.0
    table5: {size: 800, base_size: 750, n_train: 10000, n_validation: 2000}
    labels: {size: 800, n_train: 10000, n_validation: 2000, label_counts: [10, 40, 200]}
    mnist_control: {dataset: mnist, size: 400, n_train: 10000, n_validation: 2000, variance_floor: 0.01}
    pooling: {size: 400, n_train: 10000, n_validation: 2000}
    sensitivity: {size: 200, n_patches: 8000, labels_per_class: 100, n_validation: 2000}
    vik_fields: {size: 200, n_patches: 8000, n_train: 6000, n_validation: 2000, n_features: 800}
    choice: {size: 50, n_patches: 2500, n_train: 5000, n_validation: 2000, n_features: 200}
    choice_mnist: {dataset: mnist, size: 50, n_patches: 2500, n_train: 5000, n_validation: 2000, n_features: 200}
    ablation:
      preset: photos
      size: 200
      other_sizes: [800]
      n_patches: 8000
      labels_per_class: 100
      n_validation: 1000
      n_viewed: 500
      n_suppressed: 128
    best_cifar10:
      preset: photos
      size: 800
      n_train: 10000
      n_validation: 2000
      n_viewed: 1000
      n_suppressed: 256
      folds_id: beyond.cifar10_400
      whole_id: beyond.cifar10
    best_stl10:
      dataset: stl10
      preset: photos
      size: 800
      image_side: 32
      n_train: null
      n_validation: 2000
      labels_per_class: 100
      penalties: [1.0e-4, 4.0e-4, 1.6e-3, 6.4e-3]
      n_viewed: 1000
      n_suppressed: 256
      folds_id: beyond.stl10
    best_mnist:
      {dataset: mnist, preset: writing, size: 400, n_train: 10000, n_validation: 2000, n_viewed: 1000, n_suppressed: 256, whole_id: beyond.mnist}
    jia:
      dataset: cifar10
      n_train: 10000
      normalisation: jia
      n_validation: 2000
      n_patches: 50000
      penalties: [1.0e-5, 3.0e-5, 1.0e-4, 3.0e-4, 1.0e-3]
      tolerance: 1.0e-3
      seed: 0
      device: auto
    jia_table1: {n_codes: 50}
    jia_grafting:
      {n_codes: 50, active_sizes: [0, 16, 64], small_train: 3000, small_codes: 5, sparsities: [0.03, 0.01]}
    jia_figure5: {n_codes: 15, max_features: 1200}
    jia_table2: {n_codes: 400}
    jia_mnist: {dataset: mnist, n_codes: 50}
    jia_caltech: {dataset: caltech101, n_codes: 128, labels_per_class: 15, tests_per_class: 10, folds: 3}
  paper:
    shared:
      dataset: cifar10
      labels_per_class: 400
      folds: 10
      n_validation: 10000
      lower_sizes: [200, 400]
      n_patches: 400000
      n_components: [null, 128, 512]
      invariances: [rotate45, rotate90, mirror, invert]
      penalties: [2.5e-5, 5.0e-5, 1.0e-4, 2.0e-4, 4.0e-4]
      tolerance: 1.0e-3
      seed: 0
      device: auto
    tour: {size: 1600, n_patches: 100000}
    screening: {size: 1600, n_patches: 100000}
    table2: {size: 1600, base_size: 6000}
    table3: {size: 6400, base_size: 6000, n_seeds: 3, fractions: [0.25, 0.5, 0.75]}
    table4:
      dataset: stl10
      size: 6400
      base_size: 6000
      labels_per_class: 100
      n_validation: 2000
      penalties: [1.25e-5, 2.5e-5, 5.0e-5, 1.0e-4, 2.0e-4, 4.0e-4, 8.0e-4, 1.6e-3, 3.2e-3]
      variance_floor: 0.3
      image_side: 48
      learn_from: training  # the paper's is `unlabelled`
      lasso_penalty: 1.0
    table5: {size: 6400, base_size: 6000, n_train: null}
    labels: {size: 6400, n_train: null, label_counts: [10, 40, 100, 400, 1000]}
    mnist_control: {dataset: mnist, size: 6400, n_train: null, variance_floor: 0.01}
    pooling: {size: 6400, n_train: null}
    sensitivity: {size: 1600, n_patches: 100000}
    vik_fields:
      {size: 800, n_patches: 50000, n_train: null, n_features: 3200, penalties: [3.2e-4, 6.4e-4, 1.28e-3, 2.56e-3]}
    choice:
      {size: 400, n_patches: 20000, n_train: 20000, n_validation: 5000, n_features: 1600, penalties: [3.2e-4, 6.4e-4, 1.28e-3, 2.56e-3]}
    choice_mnist:
      dataset: mnist
      size: 400
      n_patches: 20000
      n_train: 20000
      n_validation: 5000
      n_features: 1600
      penalties: [3.2e-4, 6.4e-4, 1.28e-3, 2.56e-3]
      variance_floor: 0.01
    ablation:
      preset: photos
      size: 1600
      other_sizes: [400, 6400]
      n_patches: 50000
      folds: 3
      n_validation: 4000
      penalties: [5.0e-5, 1.0e-4, 2.0e-4, 4.0e-4, 8.0e-4, 1.6e-3]
      n_viewed: 4000
      n_suppressed: 1024
    best_cifar10:
      preset: photos
      size: 8192
      n_components: [null, 96, 384]
      n_patches: 200000
      n_train: null
      penalties: [1.0e-4, 2.0e-4, 4.0e-4, 8.0e-4]
      n_viewed: 5000
      n_suppressed: 1024
      folds_id: beyond.cifar10_400
      whole_id: beyond.cifar10
    best_stl10:
      dataset: stl10
      preset: photos
      size: 4096
      n_components: [null, 96, 320]
      n_patches: 150000
      n_train: null
      n_validation: 2000
      labels_per_class: 100
      penalties: [2.5e-5, 1.0e-4, 4.0e-4, 1.6e-3, 3.2e-3]
      n_viewed: 5000
      n_suppressed: 1024
      n_anchors: 5000
      folds_id: beyond.stl10
    best_mnist:
      dataset: mnist
      preset: writing
      size: 6144
      lower_sizes: [100, 300]
      n_components: [null, 64, 256]
      n_patches: 200000
      n_train: null
      penalties: [1.0e-4, 2.0e-4, 4.0e-4]
      variance_floor: 0.1
      n_viewed: 5000
      n_suppressed: 1024
      whole_id: beyond.mnist
    jia:
      dataset: cifar10
      n_train: null
      normalisation: jia
      n_validation: 10000
      n_patches: 400000
      penalties: [1.0e-6, 3.0e-6, 1.0e-5, 3.0e-5, 1.0e-4, 3.0e-4]
      tolerance: 1.0e-3
      seed: 0
      device: auto
    jia_table1: {n_codes: 200}
    jia_grafting:
      {n_codes: 200, active_sizes: [0, 16, 64], small_train: 10000, small_codes: 10, sparsities: [0.03, 0.01, 0.003]}
    jia_figure5: {n_codes: 200, max_features: 16000}
    jia_table2: {n_codes: 6000}
    jia_mnist: {dataset: mnist, n_codes: 800}
    jia_caltech:
      dataset: caltech101
      n_codes: 1024
      n_patches: 200000
      labels_per_class: 30
      tests_per_class: null
      folds: 5
      penalties: [3.0e-5, 1.0e-4, 3.0e-4, 1.0e-3]
