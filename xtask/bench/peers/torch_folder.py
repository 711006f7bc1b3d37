"""Learns a photo folder as a Python user would: PyTorch features, then scikit-learn."""

from pathlib import Path

import torch
from sklearn.linear_model import LogisticRegression

from bench.peers import serve
from bench.peers.photos import list_classes, read_photos
from bench.peers.torch_backbone import BATCH, Backbone


def learn(folder: str, backbone: str) -> dict[str, object]:
    network = Backbone(backbone)

    @torch.inference_mode()
    def examples(part: str) -> tuple[object, object]:
        paths, labels = list_classes(Path(folder) / part)
        batches = torch.from_numpy(read_photos(paths)).split(BATCH)
        return torch.cat([network(batch) for batch in batches]).numpy(), labels

    head = LogisticRegression(max_iter=1000, class_weight="balanced").fit(*examples("train"))
    return {"test accuracy": head.score(*examples("test"))}


if __name__ == "__main__":
    serve(learn)
