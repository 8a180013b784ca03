# `make repro PROFILE=...` chooses the profile; a bare `dvc repro` runs those listed under `run` in params.yaml.
# Git ignores the logs, so in a fresh clone each stage misses an output and really runs.
stages:
  load:
    foreach: ${run}
    do:
      cmd: mkdir -p results/${item} && python -m vikrepro.study.data ${item} > results/${item}/data.log
      params:
        - profiles.${item}.shared.dataset
      deps:
        - vikrepro/datasets
        - vikrepro/study/data.py
      outs:
        - results/${item}/data.log: {cache: false}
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
  report:
    foreach: ${run}
    do:
      cmd: papermill notebooks/99_report.ipynb results/${item}/99_report.ipynb -r profile ${item}
      deps:
        - notebooks/99_report.ipynb
        - results/${item}/tour.json
        - results/${item}/screening.json
        - results/${item}/table2.json
        - results/${item}/table2.csv
        - results/${item}/table3.json
        - results/${item}/table3.csv
        - vikrepro/study
      outs:
        - results/${item}/99_report.ipynb: {cache: false}
        - results/${item}/scoreboard.csv: {cache: false}
        - results/${item}/claims.csv: {cache: false}
        - results/${item}/headline.md: {cache: false}
        - results/${item}/report.png: {cache: false}
