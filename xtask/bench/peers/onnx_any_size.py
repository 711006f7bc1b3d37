"""Classifies picture files as a service would: Pillow decodes, and purr's graph does the rest."""

import numpy as np
import onnxruntime
from PIL import Image, ImageOps

from bench.peers import serve


def classify(graph: str, files: list[str]) -> dict[str, object]:
    session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
    pictures = (ImageOps.exif_transpose(Image.open(file)).convert("RGB") for file in files)
    answers = (session.run(["probabilities"], {"picture": np.asarray(one)}) for one in pictures)
    return {"probabilities": [row.tolist() for [[row]] in answers]}


if __name__ == "__main__":
    serve(classify)
