"""Jia's pipeline in plain PyTorch: the yardstick for coding, overcomplete pooling and grafting."""

from contextlib import suppress

import torch
import torch.nn.functional as F

from .vik_torch import DEV, LOW


def normalise(x):
    return F.layer_norm(x.float(), x.shape[-1:], eps=10.0)


def lloyd(y, atoms, iters):
    """Euclidean K-means from some starting atoms."""
    for _ in range(iters):
        half = atoms.square().sum(1) / 2
        member = torch.cat([F.linear(c, atoms.to(y.dtype), -half.to(y.dtype)).argmax(1) for c in y.split(32768)])
        counts = torch.bincount(member, minlength=len(atoms)).clamp_min(1)
        atoms = torch.zeros_like(atoms).index_add_(0, member, y.float()) / counts[:, None]
    return atoms


class Coder:
    """Triangle codes of whitened 6x6 patches, averaged over quadrants."""

    def __init__(self, mean, zca, atoms):
        self.mean, self.zca, self.atoms, self.norms = mean, zca, atoms.to(LOW), atoms.square().sum(1).to(LOW)

    def batch_features(self, batch):
        x = batch.unfold(2, 6, 1).unfold(3, 6, 1).permute(0, 2, 3, 1, 4, 5).flatten(3)
        y = (normalise(x) - self.mean) @ self.zca
        z = F.linear(y.to(LOW), -2 * self.atoms, self.norms).add_(y.square().sum(-1, keepdim=True).to(LOW))
        z = z.clamp_min_(0).sqrt_()
        z = (z.mean(-1, keepdim=True) - z).relu_()
        rows = torch.stack([r.mean(1) for r in z.tensor_split(2, 1)], 1)
        return torch.stack([c.mean(2) for c in rows.tensor_split(2, 2)], 2).flatten(1)

    def features(self, images):
        pixels = images.shape[2] * images.shape[3]
        size = max(1, (250 if DEV == "cuda" else 1) * 1024 // max(pixels, 1024))
        out = torch.empty(len(images), 4 * len(self.atoms), dtype=LOW, device=DEV)  # a list would fragment the heap
        for batch, rows in zip(images.split(size), out.split(size), strict=True):
            rows[:] = self.batch_features(batch)
        return out


def rectangles(grid):
    spans = [(a, b) for a in range(grid) for b in range(a + 1, grid + 1)]
    return [(*rows, *cols) for rows in spans for cols in spans]


def pooled(cells, boxes):
    """Every code's maximum over every box, box-major: (N, len(boxes) * K)."""
    out = cells.new_empty(len(cells), len(boxes), cells.shape[-1])
    for i, (a, b, c, d) in enumerate(boxes):
        out[:, i] = cells[:, a:b, c:d].amax((1, 2))
    return out.flatten(1)


def standardise(x):
    """In place, a block of columns at a time; returns the means and deviations."""
    stats = []
    for block in x.split(4096, 1):
        var, mean = torch.var_mean(block.float(), 0)
        stats.append(torch.stack([mean, (var + 1e-4).sqrt()]))
        block.sub_(mean).div_(stats[-1][1])
    return torch.cat(stats, 1)


def fit_linear(x, signs, penalty, loss, start=None, iters=200, goal=None):
    """Minimise mean loss + penalty * |W|^2 by L-BFGS; the last row of the result is the bias.

    With a `goal`, stop as soon as the objective is that low.
    """
    w = torch.zeros(x.shape[1] + 1, signs.shape[1], device=DEV) if start is None else start.clone()
    w.requires_grad_()
    solver = torch.optim.LBFGS([w], max_iter=iters, history_size=20, line_search_fn="strong_wolfe")

    def objective():
        solver.zero_grad()
        margin = signs * ((w[:-1].T.contiguous() @ x.T).T + w[-1])  # this way round, the backward pass is faster
        each = F.softplus(1 - margin) if loss == "bnll" else (1 - margin).relu().square()
        value = each.sum() / len(x) + penalty * w[:-1].square().sum()
        if goal is not None and value <= goal:
            raise StopIteration
        value.backward()
        return value

    with suppress(StopIteration):
        solver.step(objective)
    return w.detach()


def graft(candidates, signs, count, batch, penalty):
    """Add the `batch` best candidates by gradient norm (eq. 7), refit, and repeat."""
    chosen = torch.zeros(0, dtype=torch.long, device=DEV)
    x = torch.zeros(len(candidates), count, device=DEV)
    w = torch.zeros(1, signs.shape[1], device=DEV)
    while len(chosen) < count:
        n = len(chosen)
        slope = -signs * torch.sigmoid(1 - signs * (x[:, :n] @ w[:-1] + w[-1]))
        score = (slope.T.to(candidates.dtype) @ candidates).float().square().sum(0)
        score[chosen] = -1
        new = score.topk(min(batch, count - n)).indices
        chosen, x[:, n : n + len(new)] = torch.cat([chosen, new]), candidates[:, new]
        w = torch.cat([w[:-1], w.new_zeros(len(new), w.shape[1]), w[-1:]])
        w = fit_linear(x[:, : len(chosen)], signs, penalty, "bnll", w, iters=15)
    return chosen, fit_linear(x, signs, penalty, "bnll", w)
