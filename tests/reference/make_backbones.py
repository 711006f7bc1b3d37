"""Writes backbones.json: each backbone's features of one synthetic picture.

It also writes two tiny checkpoints with random weights, for what no small published one has.
"""

import json
from pathlib import Path

import timm
import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional

from bench.peers.torch_backbone import PUBLISHED, Backbone

FOLDER = Path(__file__).parent
OF_TIMM = ("timm/resnet34.a1_in1k", "timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k")
OF_TRANSFORMERS = ("microsoft/resnet-50", "google/vit-base-patch16-224", "facebook/dinov2-small")
TINY_INPUT = {"size": 64, "image_mean": [0.4, 0.5, 0.6], "image_std": [0.3, 0.2, 0.25]}


def picture(side: int = 224) -> Tensor:
    """Ramps under a chequerboard, by a formula that the Rust test repeats."""
    y, x, c = torch.meshgrid(torch.arange(side), torch.arange(side), torch.arange(3), indexing="ij")
    ramps = x * (c + 1) * 3 + y * (5 - c) + (x * y) // 64
    return ((ramps + 40 * ((x // 28 + y // 28) % 2)) % 256).to(torch.uint8)


def normalized(side: int, mean: object, deviation: object) -> Tensor:
    values = (picture(side) / 255 - torch.tensor(mean)) / torch.tensor(deviation)
    return values.permute(2, 0, 1)[None]


def of_timm(repository: str) -> Tensor:
    network = timm.create_model(f"hf-hub:{repository}", pretrained=True, num_classes=0).eval()
    return network(normalized(224, network.pretrained_cfg["mean"], network.pretrained_cfg["std"]))


def of_transformers(repository: str) -> Tensor:
    processor = transformers.AutoImageProcessor.from_pretrained(repository)
    network = transformers.AutoModel.from_pretrained(repository)
    output = network(normalized(224, processor.image_mean, processor.image_std))
    # This ViT's pooler is not published, and its classifier reads the class token.
    return output.last_hidden_state[:, 0] if "vit" in repository else output.pooler_output


def of_tiny(name: str, network: nn.Module, blocks: tuple[int, ...]) -> Tensor:
    """The pooled output, then the mean and deviation of the normalized tokens after `blocks`."""
    for weight in network.eval().parameters():
        weight.normal_(0, 0.3)
    network.save_pretrained(FOLDER / name)
    (FOLDER / name / "preprocessor_config.json").write_text(json.dumps(TINY_INPUT) + "\n")

    inputs = normalized(64, TINY_INPUT["image_mean"], TINY_INPUT["image_std"])
    output = network(inputs, output_hidden_states=True)
    parts = [output.pooler_output]
    for state in (output.hidden_states[block] for block in blocks):
        tokens = state.flatten(2).transpose(1, 2) if state.dim() == 4 else state
        tokens = functional.layer_norm(tokens, tokens.shape[-1:])
        parts += [tokens.mean(1), tokens.std(1, correction=0)]
    return torch.cat(parts, 1)


@torch.no_grad()
def main() -> None:
    torch.manual_seed(0)
    convnext = transformers.ConvNextConfig(hidden_sizes=[6, 8, 10, 12], depths=[1, 1, 2, 1])
    siglip = transformers.SiglipVisionConfig(
        hidden_size=8,
        intermediate_size=20,
        num_hidden_layers=3,
        num_attention_heads=2,
        image_size=64,
        patch_size=8,
    )
    features = {
        **{name: Backbone(name)(picture()[None]) for name in PUBLISHED},
        **{f"hf:{repository}": of_timm(repository) for repository in OF_TIMM},
        **{f"hf:{repository}": of_transformers(repository) for repository in OF_TRANSFORMERS},
        "./tiny-convnext pooled+1+3": of_tiny(
            "tiny-convnext", transformers.ConvNextModel(convnext), (1, 3)
        ),
        "./tiny-siglip pooled+1+2": of_tiny(
            "tiny-siglip", transformers.SiglipVisionModel(siglip), (1, 2)
        ),
    }
    lines = [
        f'"{name}": {json.dumps([float(f"{value:.7g}") for value in values.flatten().tolist()])}'
        for name, values in features.items()
    ]
    (FOLDER / "backbones.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
