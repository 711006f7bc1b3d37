"""Writes text.json: SigLIP 2's embeddings of a few class names, by transformers.

It also writes the SHA-256 of each block of the table of tokens, by which purr checks a download.
"""

import hashlib
import json
from pathlib import Path

import torch
import transformers

FOLDER = Path(__file__).parent
CHECKSUMS = FOLDER.parents[1] / "crates/models/src/backbones/text/token_blocks.sha256"
REPOSITORY = "google/siglip2-base-patch16-224"
REVISION = "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
TOKENS_IN_BLOCK = 1024
NAMES = ("Hot air balloon", "crème brûlée (30 km/h)", "猫 𓃠")


@torch.no_grad()
def main() -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(REPOSITORY, revision=REVISION)
    tower = transformers.SiglipTextModel.from_pretrained(REPOSITORY, revision=REVISION)
    sentences = [f"a photo of a {name.lower()}." for name in NAMES]
    tokens = tokenizer(sentences, padding="max_length", max_length=64, return_tensors="pt")
    embeddings = torch.nn.functional.normalize(tower(tokens.input_ids).pooler_output)
    lines = [
        f"{json.dumps(name)}: {json.dumps([round(value, 6) for value in row])}"
        for name, row in zip(NAMES, embeddings.tolist(), strict=True)
    ]
    (FOLDER / "text.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")

    blocks = tower.get_input_embeddings().weight.split(TOKENS_IN_BLOCK)
    digests = (hashlib.sha256(block.numpy().tobytes()).hexdigest() for block in blocks)
    CHECKSUMS.write_text("\n".join(digests) + "\n")


if __name__ == "__main__":
    main()
