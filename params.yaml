# The profiles that `dvc repro` runs. `make repro PROFILE=...` sets this line while it runs.
run: [demo]

# docs/reproducing.md describes each setting. A notebook reads `shared`, then its own section.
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
