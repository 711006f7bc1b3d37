"""The published backbones, as timm and transformers run them."""

import torch
from torch import Tensor, nn

PUBLISHED = {
    "resnet18": ("timm/resnet18.a1_in1k", "491b427b45c94c7fb0e78b5474cc919aff584bbf"),
    "mobilenetv3": (
        "timm/mobilenetv3_large_100.ra_in1k",
        "96f46a1c52932f27492dff66c72378eb99b443a7",
    ),
    "dinov2": ("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056"),
    "dinov2-base": ("facebook/dinov2-base", "f9e44c814b77203eaa57a6bdbbd535f21ede1415"),
    "convnext": ("timm/convnext_tiny.fb_in22k", "342f2588bb2ea79d793d0712c9be16ec6ae0149a"),
    "siglip2": ("google/siglip2-base-patch16-224", "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"),
}
BATCH = 8
HALF = torch.full([3], 0.5)
IMAGENET_MEAN = torch.tensor([0.485, 0.456, 0.406])
IMAGENET_STD = torch.tensor([0.229, 0.224, 0.225])


class Backbone(nn.Module):
    """Bytes `[batch, 224, 224, 3]` to features `[batch, width]`, channels-last throughout."""

    def __init__(self, name: str, folder: str | None = None) -> None:
        """A transformer is read from `folder`, if there is one."""
        super().__init__()
        repository, revision = PUBLISHED[name]
        is_siglip = name == "siglip2"
        mean, std = (HALF, HALF) if is_siglip else (IMAGENET_MEAN, IMAGENET_STD)
        self.mean, self.std = nn.Buffer(mean), nn.Buffer(std)
        self.is_transformer = not repository.startswith("timm/")
        # Each library takes seconds to import, which a whole-process timing would count.
        if self.is_transformer:
            import transformers

            kind = transformers.SiglipVisionModel if is_siglip else transformers.Dinov2Model
            self.network = kind.from_pretrained(folder or repository, revision=revision)
        else:
            import timm

            source = f"hf-hub:{repository}@{revision}"
            self.network = timm.create_model(source, pretrained=True, num_classes=0)
        self.eval().requires_grad_(False).to(memory_format=torch.channels_last)

    def forward(self, pictures: Tensor) -> Tensor:
        normalized = (pictures / 255 - self.mean) / self.std
        output = self.network(normalized.permute(0, 3, 1, 2))
        return output.pooler_output if self.is_transformer else output
