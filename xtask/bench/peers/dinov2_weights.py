"""Finds DINOv2's published weights or, with no network, makes random ones that cost the same."""

from pathlib import Path

import torch
from transformers import Dinov2Config, Dinov2Model
from transformers.utils import cached_file

from bench.peers import serve
from bench.peers.torch_backbone import PUBLISHED


def find(spare_folder: str) -> dict[str, object]:
    repository, revision = PUBLISHED["dinov2"]
    try:
        cached_file(repository, "config.json", revision=revision)
        weights = cached_file(repository, "model.safetensors", revision=revision)
    except OSError:
        torch.manual_seed(0)
        small = Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518)
        Dinov2Model(small).save_pretrained(spare_folder)
        return {"folder": spare_folder, "published": False}
    return {"folder": str(Path(weights).parent), "published": True}


if __name__ == "__main__":
    serve(find)
