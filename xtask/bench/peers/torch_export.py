"""Writes PyTorch's own ONNX export of a backbone, and NNCF's int8 version of it for OpenVINO."""

from pathlib import Path

import nncf
import openvino
import torch

from bench.peers import serve
from bench.peers.photos import read_photos
from bench.peers.torch_backbone import Backbone


def export(backbone: str, folder: str, files: list[str]) -> dict[str, object]:
    """The graphs take one picture, as floats from 0 to 255. `files` calibrate the int8 one."""
    network, graph = Backbone(backbone), Path(folder) / "backbone.onnx"
    pictures = read_photos(files).astype("float32")[:, None]
    graph.parent.mkdir(exist_ok=True)
    torch.onnx.export(network, (torch.from_numpy(pictures[0]),), graph, verbose=False)
    quantized = nncf.quantize(
        openvino.Core().read_model(graph),
        nncf.Dataset(list(pictures)),
        model_type=nncf.ModelType.TRANSFORMER if network.is_transformer else None,
    )
    openvino.save_model(quantized, graph.with_name("int8.xml"), compress_to_fp16=False)
    return {}


if __name__ == "__main__":
    serve(export)
