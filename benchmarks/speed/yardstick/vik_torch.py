"""Hui's three-layer network as a capable PyTorch user would write it: batched, half precision on a GPU."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F

DEV = "cuda" if torch.cuda.is_available() else "cpu"
LOW = torch.float16 if DEV == "cuda" else torch.float32
SIDES = (4, 8, 16)
INVARIANCES = {
    "rot45": [("rot", 45), ("rot", -45)],
    "rot90": [("rot", 90), ("rot", -90)],
    "hflip": [("hflip", 0)],
    "invert": [("invert", 0)],
}
PAPER_MIX = ("rot45", "rot90", "hflip", "invert")


@dataclass(frozen=True)
class Config:
    sizes: tuple = (200, 400, 6400)
    strides: tuple = (1, 2, 4)  # in pixels
    pool: str = "avg"
    zca: tuple = (0.1, 1.0, 1.0)
    patches: int = 400_000
    iters: int = 15
    root: bool = False  # square root of pooled codes before the next layer
    components: tuple = (None, None, None)  # leading principal components that each layer keeps
    grid: int = 2
    seed: int = 0


def crops(images, n, side, seed, view=None, keep=slice(None)):
    """n random square crops, warped about their centres with context from the image."""
    g = torch.Generator().manual_seed(seed)
    size = images.shape[-1]
    which = torch.randint(len(images), (n,), generator=g).to(DEV)[keep]
    corner = torch.randint(size - side + 1, (n, 2), generator=g).to(DEV)[keep]
    kind, amount = view or ("none", 0)
    cos, sin = math.cos(math.radians(amount)), math.sin(math.radians(amount))
    matrix = {"rot": [[cos, -sin], [sin, cos]], "hflip": [[-1, 0], [0, 1]]}.get(kind, [[1, 0], [0, 1]])
    axis = torch.arange(side, device=DEV) - (side - 1) / 2
    offsets = torch.stack(torch.meshgrid(axis, axis, indexing="xy"), -1)
    offsets = offsets @ torch.tensor(matrix, device=DEV, dtype=torch.float32).T
    step = 16384 if DEV == "cuda" else 256
    for i in range(0, len(which), step):
        at = offsets + (corner[i : i + step] + (side - 1) / 2)[:, None, None]
        out = F.grid_sample(
            images[which[i : i + step]].float(),
            (2 * at + 1) / size - 1,
            mode="bicubic",
            padding_mode="reflection",
            align_corners=False,
        )
        yield 255 - out if kind == "invert" else out


def kmeans(y, m, iters, seed):
    """Gain-shape K-means (Hui, eq. 2): unit atoms, each sample's atom and its gain."""
    g = torch.Generator().manual_seed(seed)
    atoms = F.normalize(y[torch.randperm(len(y), generator=g)[:m].to(DEV)].float(), dim=1)
    for _ in range(iters):
        best = [(c @ atoms.to(LOW).T).max(1) for c in y.split(32768)]
        gain, member = torch.cat([b[0] for b in best]).float(), torch.cat([b[1] for b in best])
        atoms = F.normalize(member_sums(y, member, gain, m) + 1e-6 * atoms, dim=1)
    return atoms, member, gain


def member_sums(y, member, gain, m):
    sums = torch.zeros(m, y.shape[1], device=DEV)
    for c, k, w in zip(y.split(32768), member.split(32768), gain.split(32768), strict=True):
        sums.index_add_(0, k, c.float() * w[:, None])
    return sums


class Network:
    def __init__(self, cfg):
        self.cfg, self.mean, self.zca, self.atoms = cfg, {}, {}, {}

    def describe(self, layer, below):
        """Normalised descriptors (B, H, W, d) from the pixels or the code maps below."""
        c = self.cfg
        if layer == 0:
            x = below.unfold(2, 4, c.strides[0]).unfold(3, 4, c.strides[0])
            x, eps = x.permute(0, 2, 3, 1, 4, 5).flatten(3).float(), 10.0
        else:
            span = (SIDES[layer] - SIDES[layer - 1]) // c.strides[layer - 1] + 1
            window, step = (span + 1) // 2, c.strides[layer] // c.strides[layer - 1]
            pool = F.avg_pool2d if c.pool == "avg" else F.max_pool2d
            p = pool(below.permute(0, 3, 1, 2), window, 1).permute(0, 2, 3, 1)
            p = p.sqrt() if c.root else p
            n, far = below.shape[1] - span + 1, span - window
            x = torch.cat([p[:, i : i + n : step, j : j + n : step] for i in (0, far) for j in (0, far)], -1)
            eps = 1e-3
        return F.layer_norm(x, x.shape[-1:], eps=eps).to(LOW)

    def whiten(self, layer, x):
        return (x - self.mean[layer]) @ self.zca[layer]

    def code(self, layer, y, views=None):
        """Triangle code; views is a list of (feature slice, atoms) to pool over (eq. 4)."""
        energy = y.float().square().sum(-1, keepdim=True)
        norm = (energy + 1).sqrt()

        def distance(atoms):  # centred on |y| so that half precision holds the differences
            return ((energy + 1 - 2 * (y @ atoms.T)).clamp_min(0).sqrt() - norm).to(LOW)

        z = distance(self.atoms[layer])
        mu = z.mean(-1, keepdim=True)
        for part, atoms in views or ():
            z[..., part] = torch.minimum(z[..., part], distance(atoms))
        return (mu - z).relu()

    def inputs(self, layer, pixels):
        x = self.describe(0, pixels)
        for k in range(layer):
            x = self.describe(k + 1, self.code(k, self.whiten(k, x)))
        return x

    def sample(self, layer, images, view=None, keep=slice(None)):
        batches = crops(images, self.cfg.patches, SIDES[layer], self.cfg.seed * 7 + layer, view, keep)
        return torch.cat([self.inputs(layer, b).flatten(1) for b in batches])

    def fit(self, images):
        for layer, m in enumerate(self.cfg.sizes):
            x = self.sample(layer, images)
            head = x[:200_000].float()
            values, vectors = torch.linalg.eigh(torch.cov(head.T.double()))
            self.mean[layer] = head.mean(0).to(LOW)
            scaled, kept = vectors / (values + self.cfg.zca[layer]).sqrt(), self.cfg.components[layer]
            self.zca[layer] = (scaled[:, -kept:] if kept else scaled @ vectors.T).to(LOW).contiguous()
            atoms, self.member, self.gain = kmeans(self.whiten(layer, x), m, self.cfg.iters, self.cfg.seed)
            self.atoms[layer] = atoms.to(LOW)
        self.images = images
        return self

    def view(self, view, part, members_only):
        """Some of the top atoms under one transform (eq. 3)."""
        top = len(self.atoms) - 1
        keep = (self.member >= part.start) & (self.member < part.stop) if members_only else slice(None)
        y = self.whiten(top, self.sample(top, self.images, view, keep))
        sums = member_sums(y, self.member[keep], self.gain[keep], self.cfg.sizes[top])
        return F.normalize(sums[part], dim=1).to(LOW)

    def mix(self, names, members_only):
        """Mix-VIK: atoms are in random order already, so equal slices are a random assignment."""
        m = self.cfg.sizes[-1] // len(names)
        parts = [slice(i * m, (i + 1) * m) for i in range(len(names))]
        return [
            (p, self.view(v, p, members_only)) for p, name in zip(parts, names, strict=True) for v in INVARIANCES[name]
        ]

    def batch_features(self, x, views):
        """Each layer's codes, averaged over a grid, cell by cell."""
        blocks = []
        for layer in self.atoms:
            y = self.whiten(layer, self.describe(layer, x))
            x = self.code(layer, y, views if layer == len(self.atoms) - 1 else None)
            blocks.append(F.adaptive_avg_pool2d(x.permute(0, 3, 1, 2), self.cfg.grid).permute(0, 2, 3, 1).flatten(1))
        return torch.cat(blocks, 1)

    def features(self, images, views=None):
        pixels = images.shape[2] * images.shape[3]
        size = max(1, (500 if DEV == "cuda" else 16) * 1024 // max(pixels, 1024))
        return torch.cat([self.batch_features(x, views) for x in images.split(size)])
