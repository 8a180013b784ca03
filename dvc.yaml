# `make repro PROFILE=...` chooses the profile; a bare `dvc repro` runs those listed under `run` in params.yaml.
# Git ignores the logs, so in a fresh clone each stage misses an output and really runs.
stages:
  load:
    foreach: ${run}
    do:
      cmd: mkdir -p results/${item} && python -m vikrepro.study.data table2 ${item} > results/${item}/data.log
      params:
        - profiles.${item}.shared.dataset
      deps:
        - vikrepro/datasets
        - vikrepro/study/data.py
      outs:
        - results/${item}/data.log: {cache: false}
  load-mnist:
    foreach: ${run}
    do:
      cmd: mkdir -p results/${item} && python -m vikrepro.study.data jia_mnist ${item} > results/${item}/mnist.log
      params:
        - profiles.${item}.jia_mnist.dataset
      deps:
        - vikrepro/datasets
        - vikrepro/study/data.py
      outs:
        - results/${item}/mnist.log: {cache: false}
  load-caltech:
    foreach: ${run}
    do:
      cmd: mkdir -p results/${item} && python -m vikrepro.study.data jia_caltech ${item} > results/${item}/caltech.log
      params:
        - profiles.${item}.jia_caltech.dataset
      deps:
        - vikrepro/datasets
        - vikrepro/study/data.py
      outs:
        - results/${item}/caltech.log: {cache: false}
  load-stl10:
    foreach: ${run}
    do:
      cmd: mkdir -p results/${item} && python -m vikrepro.study.data table4 ${item} > results/${item}/stl10.log
      params:
        - profiles.${item}.table4.dataset
      deps:
        - vikrepro/datasets
        - vikrepro/study/data.py
      outs:
        - results/${item}/stl10.log: {cache: false}
  illustrate:
    foreach: ${run}
    do:
      cmd: papermill notebooks/01_tour.ipynb results/${item}/01_tour.ipynb -r profile ${item}
      params:
        - profiles.${item}.shared
        - profiles.${item}.tour
      deps:
        - notebooks/01_tour.ipynb
        - results/${item}/data.log
        - vikrepro/classify
        - vikrepro/features
        - vikrepro/kernels
        - vikrepro/study
      outs:
        - results/${item}/01_tour.ipynb: {cache: false}
        - results/${item}/tour.json: {cache: false}
        - results/${item}/tour.log: {cache: false}
        - results/${item}/tour_transforms.png: {cache: false}
        - results/${item}/tour_clusters.png: {cache: false}
        - results/${item}/tour_rotation.png: {cache: false}
  screen:
    foreach: ${run}
    do:
      cmd: papermill notebooks/02_screening.ipynb results/${item}/02_screening.ipynb -r profile ${item}
      params:
        - profiles.${item}.shared
        - profiles.${item}.screening
      deps:
        - notebooks/02_screening.ipynb
        - results/${item}/data.log
        - vikrepro/classify
        - vikrepro/features
        - vikrepro/kernels
        - vikrepro/study
      outs:
        - results/${item}/02_screening.ipynb: {cache: false}
        - results/${item}/screening.json: {cache: false}
        - results/${item}/screening.log: {cache: false}
        - results/${item}/screening.csv: {cache: false}
        - results/${item}/screening.png: {cache: false}
  replicate-table2:
    foreach: ${run}
    do:
      cmd: papermill notebooks/03_table2.ipynb results/${item}/03_table2.ipynb -r profile ${item}
      params:
        - profiles.${item}.shared
        - profiles.${item}.table2
      deps:
        - notebooks/03_table2.ipynb
        - results/${item}/data.log
        - vikrepro/classify
        - vikrepro/features
        - vikrepro/kernels
        - vikrepro/study
      outs:
        - results/${item}/03_table2.ipynb: {cache: false}
        - results/${item}/table2.json: {cache: false}
        - results/${item}/table2.log: {cache: false}
        - results/${item}/table2.csv: {cache: false}
        - results/${item}/table2.png: {cache: false}
  replicate-table3:
    foreach: ${run}
    do:
      cmd: papermill notebooks/04_table3.ipynb results/${item}/04_table3.ipynb -r profile ${item}
      params:
        - profiles.${item}.shared
        - profiles.${item}.table3
      deps:
        - notebooks/04_table3.ipynb
        - results/${item}/data.log
        - vikrepro/classify
        - vikrepro/features
        - vikrepro/kernels
        - vikrepro/study
      outs:
        - results/${item}/04_table3.ipynb: {cache: false}
        - results/${item}/table3.json: {cache: false}
        - results/${item}/table3.log: {cache: false}
        - results/${item}/table3.csv: {cache: false}
        - results/${item}/table3.png: {cache: false}
        - results/${item}/table3_fraction.png: {cache: false}
  replicate-jia-table1:
    foreach: ${run}
    do:
      cmd: papermill notebooks/05_jia_table1.ipynb results/${item}/05_jia_table1.ipynb -r profile ${item}
      params:
        - profiles.${item}.jia
        - profiles.${item}.jia_table1
      deps:
        - notebooks/05_jia_table1.ipynb
        - results/${item}/data.log
        - vikrepro/classify
        - vikrepro/features
        - vikrepro/kernels
        - vikrepro/study
      outs:
        - results/${item}/05_jia_table1.ipynb: {cache: false}
        - results/${item}/jia_table1.json: {cache: false}
        - results/${item}/jia_table1.log: {cache: false}
        - results/${item}/jia_table1.csv: {cache: false}
        - results/${item}/jia_table1.png: {cache: false}
        - results/${item}/jia_table1_rectangles.png: {cache: false}
        - results/${item}/jia_table1_chosen.png: {cache: false}
  ablate-grafting:
    foreach: ${run}
    do:
      cmd: papermill notebooks/06_jia_grafting.ipynb results/${item}/06_jia_grafting.ipynb -r profile ${item}
      params:
        - profiles.${item}.jia
        - profiles.${item}.jia_grafting
      deps:
        - notebooks/06_jia_grafting.ipynb
        - results/${item}/data.log
        - vikrepro/classify
        - vikrepro/features
        - vikrepro/kernels
        - vikrepro/study
      outs:
        - results/${item}/06_jia_grafting.ipynb: {cache: false}
        - results/${item}/jia_grafting.json: {cache: false}
        - results/${item}/jia_grafting.log: {cache: false}
        - results/${item}/jia_grafting.csv: {cache: false}
        - results/${item}/jia_grafting.png: {cache: false}
  replicate-jia-figure5:
    foreach: ${run}
    do:
      cmd: papermill notebooks/07_jia_figure5.ipynb results/${item}/07_jia_figure5.ipynb -r profile ${item}
      params:
        - profiles.${item}.jia
        - profiles.${item}.jia_figure5
      deps:
        - notebooks/07_jia_figure5.ipynb
        - results/${item}/data.log
        - vikrepro/classify
        - vikrepro/features
        - vikrepro/kernels
        - vikrepro/study
      outs:
        - results/${item}/07_jia_figure5.ipynb: {cache: false}
        - results/${item}/jia_figure5.json: {cache: false}
        - results/${item}/jia_figure5.log: {cache: false}
        - results/${item}/jia_figure5.csv: {cache: false}
        - results/${item}/jia_figure5.png: {cache: false}
  replicate-jia-table2:
    foreach: ${run}
    do:
      cmd: papermill notebooks/08_jia_table2.ipynb results/${item}/08_jia_table2.ipynb -r profile ${item}
      params:
        - profiles.${item}.jia
        - profiles.${item}.jia_table2
      deps:
        - notebooks/08_jia_table2.ipynb
        - results/${item}/data.log
        - vikrepro/classify
        - vikrepro/features
        - vikrepro/kernels
        - vikrepro/study
      outs:
        - results/${item}/08_jia_table2.ipynb: {cache: false}
        - results/${item}/jia_table2.json: {cache: false}
        - results/${item}/jia_table2.log: {cache: false}
        - results/${item}/jia_table2.csv: {cache: false}
  replicate-jia-mnist:
    foreach: ${run}
    do:
      cmd: papermill notebooks/09_jia_mnist.ipynb results/${item}/09_jia_mnist.ipynb -r profile ${item}
      params:
        - profiles.${item}.jia
        - profiles.${item}.jia_mnist
      deps:
        - notebooks/09_jia_mnist.ipynb
        - results/${item}/mnist.log
        - vikrepro/classify
        - vikrepro/features
        - vikrepro/kernels
        - vikrepro/study
      outs:
        - results/${item}/09_jia_mnist.ipynb: {cache: false}
        - results/${item}/jia_mnist.json: {cache: false}
        - results/${item}/jia_mnist.log: {cache: false}
        - results/${item}/jia_mnist.csv: {cache: false}
        - results/${item}/jia_mnist.png: {cache: false}
  replicate-jia-caltech:
    foreach: ${run}
    do:
      cmd: papermill notebooks/10_jia_caltech.ipynb results/${item}/10_jia_caltech.ipynb -r profile ${item}
      params:
        - profiles.${item}.jia
        - profiles.${item}.jia_caltech
      deps:
        - notebooks/10_jia_caltech.ipynb
        - results/${item}/caltech.log
        - vikrepro/classify
        - vikrepro/features
        - vikrepro/kernels
        - vikrepro/study
      outs:
        - results/${item}/10_jia_caltech.ipynb: {cache: false}
        - results/${item}/jia_caltech.json: {cache: false}
        - results/${item}/jia_caltech.log: {cache: false}
        - results/${item}/jia_caltech.csv: {cache: false}
  replicate-table4:
    foreach: ${run}
    do:
      cmd: papermill notebooks/11_table4.ipynb results/${item}/11_table4.ipynb -r profile ${item}
      params:
        - profiles.${item}.shared
        - profiles.${item}.table4
      deps:
        - notebooks/11_table4.ipynb
        - results/${item}/stl10.log
        - vikrepro/classify
        - vikrepro/features
        - vikrepro/kernels
        - vikrepro/study
      outs:
        - results/${item}/11_table4.ipynb: {cache: false}
        - results/${item}/table4.json: {cache: false}
        - results/${item}/table4.log: {cache: false}
        - results/${item}/table4.csv: {cache: false}
        - results/${item}/table4.png: {cache: false}
  replicate-table5:
    foreach: ${run}
    do:
      cmd: papermill notebooks/12_table5.ipynb results/${item}/12_table5.ipynb -r profile ${item}
      params:
        - profiles.${item}.shared
        - profiles.${item}.table5
      deps:
        - notebooks/12_table5.ipynb
        - results/${item}/data.log
        - vikrepro/classify
        - vikrepro/features
        - vikrepro/kernels
        - vikrepro/study
      outs:
        - results/${item}/12_table5.ipynb: {cache: false}
        - results/${item}/table5.json: {cache: false}
        - results/${item}/table5.log: {cache: false}
        - results/${item}/table5.csv: {cache: false}
  vary-labels:
    foreach: ${run}
    do:
      cmd: papermill notebooks/13_labels.ipynb results/${item}/13_labels.ipynb -r profile ${item}
      params:
        - profiles.${item}.shared
        - profiles.${item}.labels
      deps:
        - notebooks/13_labels.ipynb
        - results/${item}/data.log
        - vikrepro/classify
        - vikrepro/features
        - vikrepro/kernels
        - vikrepro/study
      outs:
        - results/${item}/13_labels.ipynb: {cache: false}
        - results/${item}/labels.json: {cache: false}
        - results/${item}/labels.log: {cache: false}
        - results/${item}/labels.csv: {cache: false}
        - results/${item}/labels.png: {cache: false}
  control-mnist:
    foreach: ${run}
    do:
      cmd: papermill notebooks/14_mnist_control.ipynb results/${item}/14_mnist_control.ipynb -r profile ${item}
      params:
        - profiles.${item}.shared
        - profiles.${item}.mnist_control
      deps:
        - notebooks/14_mnist_control.ipynb
        - results/${item}/mnist.log
        - vikrepro/classify
        - vikrepro/features
        - vikrepro/kernels
        - vikrepro/study
      outs:
        - results/${item}/14_mnist_control.ipynb: {cache: false}
        - results/${item}/mnist_control.json: {cache: false}
        - results/${item}/mnist_control.log: {cache: false}
        - results/${item}/mnist_control.csv: {cache: false}
  extend-pooling:
    foreach: ${run}
    do:
      cmd: papermill notebooks/15_pooling.ipynb results/${item}/15_pooling.ipynb -r profile ${item}
      params:
        - profiles.${item}.shared
        - profiles.${item}.pooling
      deps:
        - notebooks/15_pooling.ipynb
        - results/${item}/data.log
        - vikrepro/classify
        - vikrepro/features
        - vikrepro/kernels
        - vikrepro/study
      outs:
        - results/${item}/15_pooling.ipynb: {cache: false}
        - results/${item}/pooling.json: {cache: false}
        - results/${item}/pooling.log: {cache: false}
        - results/${item}/pooling.csv: {cache: false}
  vary-settings:
    foreach: ${run}
    do:
      cmd: papermill notebooks/16_sensitivity.ipynb results/${item}/16_sensitivity.ipynb -r profile ${item}
      params:
        - profiles.${item}.shared
        - profiles.${item}.sensitivity
      deps:
        - notebooks/16_sensitivity.ipynb
        - results/${item}/data.log
        - vikrepro/classify
        - vikrepro/features
        - vikrepro/kernels
        - vikrepro/study
      outs:
        - results/${item}/16_sensitivity.ipynb: {cache: false}
        - results/${item}/sensitivity.json: {cache: false}
        - results/${item}/sensitivity.log: {cache: false}
        - results/${item}/sensitivity.csv: {cache: false}
        - results/${item}/sensitivity.png: {cache: false}
  # Beyond the papers. The report does not need these, so `dvc repro report` leaves them out.
  beyond-fields:
    foreach: ${run}
    do:
      cmd: papermill notebooks/17_vik_fields.ipynb results/${item}/17_vik_fields.ipynb -r profile ${item}
      params:
        - profiles.${item}.shared
        - profiles.${item}.vik_fields
      deps:
        - notebooks/17_vik_fields.ipynb
        - results/${item}/data.log
        - vikrepro/classify
        - vikrepro/features
        - vikrepro/kernels
        - vikrepro/study
      outs:
        - results/${item}/17_vik_fields.ipynb: {cache: false}
        - results/${item}/vik_fields.json: {cache: false}
        - results/${item}/vik_fields.log: {cache: false}
        - results/${item}/vik_fields.csv: {cache: false}
  beyond-choice:
    foreach: ${run}
    do:
      cmd: papermill notebooks/18_choice.ipynb results/${item}/18_choice.ipynb -r profile ${item}
      params:
        - profiles.${item}.shared
        - profiles.${item}.choice
        - profiles.${item}.choice_mnist
      deps:
        - notebooks/18_choice.ipynb
        - results/${item}/data.log
        - results/${item}/mnist.log
        - vikrepro/classify
        - vikrepro/features
        - vikrepro/kernels
        - vikrepro/study
      outs:
        - results/${item}/18_choice.ipynb: {cache: false}
        - results/${item}/choice.json: {cache: false}
        - results/${item}/choice.log: {cache: false}
        - results/${item}/choice.csv: {cache: false}
        - results/${item}/choice_mnist.json: {cache: false}
        - results/${item}/choice_mnist.log: {cache: false}
        - results/${item}/choice_mnist.csv: {cache: false}
        - results/${item}/choice.png: {cache: false}
  beyond-ablation:
    foreach: ${run}
    do:
      cmd: papermill notebooks/19_ablation.ipynb results/${item}/19_ablation.ipynb -r profile ${item}
      params:
        - profiles.${item}.shared
        - profiles.${item}.ablation
      deps:
        - notebooks/19_ablation.ipynb
        - results/${item}/data.log
        - vikrepro/classify
        - vikrepro/features
        - vikrepro/kernels
        - vikrepro/study
      outs:
        - results/${item}/19_ablation.ipynb: {cache: false}
        - results/${item}/ablation.json: {cache: false}
        - results/${item}/ablation.log: {cache: false}
        - results/${item}/ablation.csv: {cache: false}
        - results/${item}/ablation.png: {cache: false}
  beyond-cifar10:
    foreach: ${run}
    do:
      cmd: papermill notebooks/20_best.ipynb results/${item}/20_best_cifar10.ipynb -r profile ${item} -r benchmark cifar10
      params:
        - profiles.${item}.shared
        - profiles.${item}.best_cifar10
      deps:
        - notebooks/20_best.ipynb
        - results/${item}/data.log
        - vikrepro/classify
        - vikrepro/features
        - vikrepro/kernels
        - vikrepro/study
      outs:
        - results/${item}/20_best_cifar10.ipynb: {cache: false}
        - results/${item}/best_cifar10.json: {cache: false}
        - results/${item}/best_cifar10.log: {cache: false}
        - results/${item}/best_cifar10.csv: {cache: false}
  beyond-stl10:
    foreach: ${run}
    do:
      cmd: papermill notebooks/20_best.ipynb results/${item}/20_best_stl10.ipynb -r profile ${item} -r benchmark stl10
      params:
        - profiles.${item}.shared
        - profiles.${item}.best_stl10
      deps:
        - notebooks/20_best.ipynb
        - results/${item}/stl10.log
        - vikrepro/classify
        - vikrepro/features
        - vikrepro/kernels
        - vikrepro/study
      outs:
        - results/${item}/20_best_stl10.ipynb: {cache: false}
        - results/${item}/best_stl10.json: {cache: false}
        - results/${item}/best_stl10.log: {cache: false}
        - results/${item}/best_stl10.csv: {cache: false}
  beyond-mnist:
    foreach: ${run}
    do:
      cmd: papermill notebooks/20_best.ipynb results/${item}/20_best_mnist.ipynb -r profile ${item} -r benchmark mnist
      params:
        - profiles.${item}.shared
        - profiles.${item}.best_mnist
      deps:
        - notebooks/20_best.ipynb
        - results/${item}/mnist.log
        - vikrepro/classify
        - vikrepro/features
        - vikrepro/kernels
        - vikrepro/study
      outs:
        - results/${item}/20_best_mnist.ipynb: {cache: false}
        - results/${item}/best_mnist.json: {cache: false}
        - results/${item}/best_mnist.log: {cache: false}
        - results/${item}/best_mnist.csv: {cache: false}
  report:
    foreach: ${run}
    do:
      cmd:
        - papermill notebooks/99_report.ipynb results/${item}/99_report.ipynb -r profile ${item}
        - >-
          jupyter nbconvert --to html --no-input --output report results/${item}/99_report.ipynb
          --HTMLExporter.mathjax_url= --HTMLExporter.require_js_url= --HTMLExporter.mermaid_js_url=
      params:  # it shows the rows and claims beyond the papers if they exist, and so follows their settings
        - profiles.${item}.vik_fields
        - profiles.${item}.choice
        - profiles.${item}.choice_mnist
        - profiles.${item}.ablation
        - profiles.${item}.best_cifar10
        - profiles.${item}.best_stl10
        - profiles.${item}.best_mnist
      deps:
        - notebooks/17_vik_fields.ipynb
        - notebooks/18_choice.ipynb
        - notebooks/19_ablation.ipynb
        - notebooks/20_best.ipynb
        - notebooks/99_report.ipynb
        - results/${item}/tour.json
        - results/${item}/screening.json
        - results/${item}/table2.json
        - results/${item}/table2.csv
        - results/${item}/table3.json
        - results/${item}/table3.csv
        - results/${item}/jia_table1.json
        - results/${item}/jia_grafting.json
        - results/${item}/jia_figure5.json
        - results/${item}/jia_table2.json
        - results/${item}/jia_mnist.json
        - results/${item}/jia_caltech.json
        - results/${item}/table4.json
        - results/${item}/table5.json
        - results/${item}/labels.json
        - results/${item}/mnist_control.json
        - results/${item}/pooling.json
        - results/${item}/sensitivity.json
        - vikrepro/report
        - vikrepro/study
      outs:
        - results/${item}/99_report.ipynb: {cache: false}
        - results/${item}/scoreboard.csv: {cache: false}
        - results/${item}/claims.csv: {cache: false}
        - results/${item}/tables: {cache: false}
        - results/${item}/report.html: {cache: false}
        - results/${item}/report.png: {cache: false}
