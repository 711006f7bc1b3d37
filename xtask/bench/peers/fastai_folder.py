"""Learns a picture folder as fastai's course does: `fine_tune(4)` on ConvNeXt-tiny, in bf16."""

from pathlib import Path

import torch

from bench.peers import serve

ARCHITECTURE = "convnext_tiny.fb_in22k"


def learn(folder: str) -> dict[str, object]:
    """Every training picture is learned from, whole, and the test pictures are scored once."""
    # fastai scripts a few functions as it is imported, which this PyTorch no longer can.
    torch.jit.script = lambda function: function
    from fastai.vision import all as vision

    vision.set_seed(0)
    loaders = vision.ImageDataLoaders.from_folder(
        Path(folder),
        train="train",
        valid="test",
        item_tfms=vision.Resize(224, method="squish"),
        bs=32,
        num_workers=0,
    )

    class SkipValidation(vision.Callback):
        def before_validate(self) -> None:
            raise vision.CancelValidException

    learner = vision.vision_learner(loaders, ARCHITECTURE)
    learner.model.to(memory_format=torch.channels_last)
    # fastai's own mixed precision is for CUDA alone.
    in_bf16 = torch.autocast("cpu", torch.bfloat16)(learner.model.forward)
    learner.model.forward = lambda pictures: in_bf16(pictures).float()
    with learner.no_bar(), learner.no_logging():
        learner.fine_tune(4, cbs=[SkipValidation()])
        scores, labels = learner.get_preds()
    return {"test accuracy": (scores.argmax(1) == labels).float().mean().item()}


if __name__ == "__main__":
    serve(learn)
