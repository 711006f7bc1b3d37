"""DINOv2's features of many photos on a card, which are decoded while the network loads."""

from concurrent.futures import ThreadPoolExecutor

import torch

from bench.peers import serve
from bench.peers.photos import list_classes, read_photos
from bench.peers.torch_backbone import Backbone
from bench.peers.torch_classify import log_probabilities

BATCH = 100


@torch.no_grad()
def extract(folder: str, weights: str, model: str, card: str) -> dict[str, object]:
    """The head in purr's `model` turns the features into something to compare."""
    with ThreadPoolExecutor(1) as background:
        decoding = background.submit(read_photos, list_classes(folder)[0])
        network = Backbone("dinov2", weights).to(card)
    batches = torch.from_numpy(decoding.result()).to(card).split(BATCH)
    features = torch.cat([network(batch) for batch in batches]).cpu()
    return {"log probabilities": log_probabilities(model, features)}


if __name__ == "__main__":
    serve(extract)
