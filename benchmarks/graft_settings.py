"""How the settings of grafting move Table 2's best row, on a smaller problem of the same proportions.

It selects 6,400 features of 1,600 codes on 13,000 of CIFAR-10's training images, and scores 20,000 others.
"""

from vikrepro import PatchFeatures, ReceptiveFieldClassifier
from vikrepro.classify.grafting import SCHEDULES
from vikrepro.datasets import load_cifar10

TRAIN, VALIDATION = slice(13_000), slice(13_000, 33_000)
SCHEDULES["smaller rounds"] = SCHEDULES["fast"]._replace(growth=0.06, shortlist=50, steps=25)
CHANGES = [{}, {"alpha": 0.1}, {"schedule": "smaller rounds"}, {"variance_floor": 0}, {"selection": "random"}]

data = load_cifar10()
images, target = data.train_images[: VALIDATION.stop], data.train_target
cells = PatchFeatures(1600, grid=4, pooling="max", normalisation="jia", random_state=0).fit_transform(images)
for change in CHANGES:
    model = ReceptiveFieldClassifier(4, 6400, verbose=False, random_state=0, **change).fit(cells[TRAIN], target[TRAIN])
    accuracy = 100 * model.score(cells[VALIDATION], target[VALIDATION])
    print(f"{change or 'no change'}: {accuracy:.2f}, objective {model.objective_:.4f}", flush=True)
