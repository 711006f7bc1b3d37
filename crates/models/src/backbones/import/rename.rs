//! From the names that timm and transformers give to tensors, to ours.

use crate::backbones::Family;

/// How the names of tensors begin that no feature depends on: classifiers, a text tower, and what
/// only pretraining used. Any other tensor that a backbone has no place for is an error.
const UNUSED: [&str; 9] = [
    "fc.",
    "classifier.",
    "head.fc.",
    "head.weight",
    "head.bias",
    "pooler.",
    "text_model.",
    "logit_",
    "embeddings.mask_token",
];

/// What transformers puts before a backbone's names when it is part of a larger model.
const WRAPPERS: [&str; 5] = ["vision_model.", "vit.", "dinov2.", "resnet.", "convnext."];

/// Each is applied in turn. `^` stands for the start of a name.
type Replacements = &'static [(&'static str, &'static str)];

const TRANSFORMER: Replacements = &[
    ("^embeddings.", "^"),
    ("^patch_embeddings.projection.", "^projection."),
    ("^patch_embedding.", "^projection."),
    ("^patch_embed.proj.", "^projection."),
    ("^position_embedding.weight", "^position_embeddings"),
    ("^pos_embed", "^position_embeddings"),
    ("^encoder.layers.", "^layer."),
    ("^encoder.layer.", "^layer."),
    ("^blocks.", "^layer."),
    ("^post_layernorm.", "^layernorm."),
    ("^norm.", "^layernorm."),
    ("^head.layernorm.", "^pool.norm2."),
    ("^head.", "^pool."),
    (".attention.attention.", "."),
    (".attention.output.dense.", ".output."),
    (".attention.in_proj_", ".qkv."),
    (".attention.out_proj.", ".output."),
    (".self_attn.q_proj.", ".query."),
    (".self_attn.k_proj.", ".key."),
    (".self_attn.v_proj.", ".value."),
    (".self_attn.out_proj.", ".output."),
    (".attn.qkv.", ".qkv."),
    (".attn.proj.", ".output."),
    (".intermediate.dense.", ".fc1."),
    (".output.dense.", ".fc2."),
    (".mlp.", "."),
    (".layernorm_before.", ".norm1."),
    (".layernorm_after.", ".norm2."),
    (".layer_norm", ".norm"),
    (".lambda1", ""),
];

const RESNET: Replacements = &[
    ("^embedder.embedder.convolution.", "^conv1."),
    ("^embedder.embedder.normalization.", "^bn1."),
    ("^encoder.stages.0.layers.", "^layer1."),
    ("^encoder.stages.1.layers.", "^layer2."),
    ("^encoder.stages.2.layers.", "^layer3."),
    ("^encoder.stages.3.layers.", "^layer4."),
    (".layer.0.convolution.", ".conv1."),
    (".layer.0.normalization.", ".bn1."),
    (".layer.1.convolution.", ".conv2."),
    (".layer.1.normalization.", ".bn2."),
    (".layer.2.convolution.", ".conv3."),
    (".layer.2.normalization.", ".bn3."),
    (".shortcut.convolution.", ".downsample.0."),
    (".shortcut.normalization.", ".downsample.1."),
];

const CONVNEXT: Replacements = &[
    ("^embeddings.patch_embeddings.", "^stem.0."),
    ("^embeddings.layernorm.", "^stem.1."),
    ("^encoder.", "^"),
    ("^head.norm.", "^norm."),
    ("^layernorm.", "^norm."),
    (".downsampling_layer.", ".downsample."),
    (".layers.", ".blocks."),
    (".dwconv.", ".conv_dw."),
    (".layernorm.", ".norm."),
    (".pwconv", ".fc"),
    (".mlp.", "."),
    (".layer_scale_parameter", ".gamma"),
];

/// `None` for a tensor that is not used.
pub fn ours(family: Family, published: &str) -> Option<String> {
    let name =
        WRAPPERS.iter().find_map(|wrapper| published.strip_prefix(wrapper)).unwrap_or(published);
    if UNUSED.iter().any(|start| name.starts_with(start)) || name.ends_with("num_batches_tracked") {
        return None;
    }
    let replacements = match family {
        Family::Transformer(_) => TRANSFORMER,
        Family::ResNet(_) => RESNET,
        Family::ConvNext(_) => CONVNEXT,
        Family::MobileNetV3 => &[],
    };
    let renamed =
        replacements.iter().fold(format!("^{name}"), |name, (from, to)| name.replace(from, to));
    Some(renamed[1..].into())
}
