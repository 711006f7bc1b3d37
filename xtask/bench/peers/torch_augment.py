"""A recipe's augmentation, on the device that holds the pictures."""

from math import radians

import torch
from torch import Tensor
from torch.nn import functional

from bench.recipe import Augment


def augment(pictures: Tensor, how: Augment) -> Tensor:
    """Moves each picture by its own random amounts, with black coming in at the edges."""
    count, height, width, _ = pictures.shape
    reach, device = round(how.shift * min(height, width)), pictures.device
    if how.flip:
        flipped = torch.rand(count, 1, 1, 1, device=device) < 0.5
        pictures = torch.where(flipped, pictures.flip(2), pictures)
    if how.rotate or how.scale:
        angle = pictures.new_empty(count).uniform_(-1, 1) * radians(how.rotate)
        zoom = 1 + pictures.new_empty(count).uniform_(-1, 1) * how.scale
        down, right = torch.randint(-reach, reach + 1, (2, count), device=device)
        cos, sin = angle.cos() / zoom, angle.sin() / zoom
        maps = torch.stack([cos, -sin, 2 * right / width, sin, cos, 2 * down / height], dim=1)
        planes = pictures.permute(0, 3, 1, 2)
        grid = functional.affine_grid(maps.view(-1, 2, 3), planes.shape, align_corners=False)
        return functional.grid_sample(planes, grid, align_corners=False).permute(0, 2, 3, 1)
    if reach:
        padded = functional.pad(pictures, (0, 0, reach, reach, reach, reach))
        windows = padded.unfold(1, height, 1).unfold(2, width, 1).permute(0, 1, 2, 4, 5, 3)
        top, left = torch.randint(2 * reach + 1, (2, count), device=device)
        return windows[torch.arange(count, device=device), top, left]
    return pictures
