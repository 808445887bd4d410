"""The GPU steps beside PyTorch and beside this machine's own cores: python benchmarks/gpu.py"""

import numpy as np
import torch
from timing import best_of, header, row

import saddleway as sw
from saddleway.mapper import conditional_density
from saddleway.metrics import nearest, pack
from saddleway.modes import cumulant_matrices


def with_torch(x, block):
    points = torch.from_numpy(x).cuda()
    found = [torch.cdist(part, points).topk(7, largest=False).indices for part in points.split(block)]
    return torch.cat(found).cpu().numpy()


def on_gpu(function):
    with sw.using(device="cuda"):
        return best_of(function)


def main():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((500_000, 30), np.float32)
    print(torch.cuda.get_device_name(), "with", sw.parallel.current().threads, "cores")
    header("Job", "Peer", "Peer (s)", "GPU (s)", "Ratio", "Agreement")
    ours, (indices, _) = on_gpu(lambda: nearest(x, x, 7))
    peer, theirs = min(
        (best_of(lambda block=block: with_torch(x, block), 1) for block in (2048, 8192)), key=lambda one: one[0]
    )
    row(
        "6 neighbours, 500k × 30",
        "torch.cdist and topk",
        peer,
        ours,
        peer / ours,
        f"{np.mean(indices == theirs):.4%} of indices",
    )
    maps, walk = pack(rng.random((200_000, 55)) < 0.25), np.cumsum(x.reshape(500, -1, 30), axis=1).reshape(x.shape)
    for name, function in {
        "6 neighbours, 500k × 30 random walks": lambda: nearest(walk, walk, 7)[1],
        "Assignment, 500k to 10k": lambda: nearest(x, x[::50].copy())[1],
        "Hamming density, 200k maps": lambda: conditional_density(maps),
        "Fourth moments, 500k × 30": lambda: cumulant_matrices(x),
    }.items():
        (peer, theirs), (ours, mine) = best_of(function, 1), on_gpu(function)
        row(name, "the CPU path", peer, ours, peer / ours, f"within {abs(mine - theirs).max():.0e}")


if __name__ == "__main__":
    main()
