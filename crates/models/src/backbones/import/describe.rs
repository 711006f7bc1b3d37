//! From a checkpoint's `config.json` to the description of its backbone.

use std::path::Path;

use purr_pictures::Filter;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::backbones::convnext::ConvNextConfig;
use crate::backbones::resnet::ResNetConfig;
use crate::backbones::transformer::TransformerConfig;
use crate::backbones::{BackboneConfig, Family, Provenance};
use crate::{Error, Result};

/// What a checkpoint lacks, or has that no backbone here does.
type Described<T> = std::result::Result<T, String>;

const LARGEST_FILE: u64 = 64 << 20;
const BILINEAR_IN_PILLOW: u64 = 2;

/// The files that describe a checkpoint.
pub struct CheckpointConfig<'a> {
    pub config: &'a Path,
    /// transformers' `preprocessor_config.json`, and the model card, where there are any.
    pub preprocessor: Option<&'a Path>,
    pub card: Option<&'a Path>,
}

impl CheckpointConfig<'_> {
    /// `source` says where they are from.
    pub fn describe(&self, source: &str) -> Result<BackboneConfig> {
        let config = read_json(self.config)?;
        let preprocessor = self.preprocessor.map(read_json).transpose()?;
        let card = self.card.and_then(|path| read_text(path).ok()).unwrap_or_default();
        let licence = card.lines().find_map(|line| line.strip_prefix("license:")).map(str::trim);
        let weights = Provenance {
            source: source.into(),
            licence: licence.filter(|name| !name.is_empty()).map(Into::into),
        };
        let described = match (config["architecture"].as_str(), config["model_type"].as_str()) {
            (Some(architecture), _) => of_timm(architecture, &config, weights),
            (_, Some(kind)) => of_transformers(kind, &config, preprocessor.as_ref(), weights),
            _ => Err("its config.json names no `architecture` or `model_type`".into()),
        };
        let checked = described.and_then(|config| config.check().map(|()| config));
        checked.map_err(|lack| Error::UnknownBackbone { name: source.into(), lack })
    }
}

fn of_timm(architecture: &str, config: &Value, weights: Provenance) -> Described<BackboneConfig> {
    let network = timm_family(architecture).ok_or(format!("purr has no `{architecture}`"))?;
    if config.get("model_args").is_some() {
        return Err("its `model_args` change timm's architecture".into());
    }
    if matches!(network, Family::Transformer(_)) {
        require(config, "global_pool", "token".into())?;
    }
    let input = &config["pretrained_cfg"];
    let filter =
        if input["interpolation"] == "bilinear" { Filter::Bilinear } else { Filter::Bicubic };
    let [_, side, _]: [usize; 3] = field(input, "input_size", None)?;
    let statistics = [field(input, "mean", None)?, field(input, "std", None)?];
    Ok(BackboneConfig { side, ..BackboneConfig::new(network, statistics, filter, weights) })
}

/// timm's files hold only a name, whose sizes are those of the papers.
fn timm_family(architecture: &str) -> Option<Family> {
    let doubling = |first: usize| [1, 2, 4, 8].map(|factor| factor * first);
    let resnet = |depths, bottleneck: Option<usize>| {
        let widths = doubling(if bottleneck.is_some() { 256 } else { 64 });
        Family::ResNet(ResNetConfig {
            stem_width: 64,
            depths,
            widths,
            bottlenecks: bottleneck.map(doubling),
        })
    };
    let convnext = |depths, width| {
        Family::ConvNext(ConvNextConfig { depths, widths: doubling(width), epsilon: 1e-6 })
    };
    Some(match architecture.split('_').collect::<Vec<_>>()[..] {
        ["resnet18"] => resnet([2; 4], None),
        ["resnet34"] => resnet([3, 4, 6, 3], None),
        ["resnet26"] => resnet([2; 4], Some(64)),
        ["resnet50"] => resnet([3, 4, 6, 3], Some(64)),
        ["resnet101"] => resnet([3, 4, 23, 3], Some(64)),
        ["resnet152"] => resnet([3, 8, 36, 3], Some(64)),
        ["wide", "resnet50", "2"] => resnet([3, 4, 6, 3], Some(128)),
        ["wide", "resnet101", "2"] => resnet([3, 4, 23, 3], Some(128)),
        ["convnext", "atto"] => convnext([2, 2, 6, 2], 40),
        ["convnext", "femto"] => convnext([2, 2, 6, 2], 48),
        ["convnext", "pico"] => convnext([2, 2, 6, 2], 64),
        ["convnext", "nano"] => convnext([2, 2, 8, 2], 80),
        ["convnext", "tiny"] => convnext([3, 3, 9, 3], 96),
        ["convnext", "small"] => convnext([3, 3, 27, 3], 96),
        ["convnext", "base"] => convnext([3, 3, 27, 3], 128),
        ["convnext", "large"] => convnext([3, 3, 27, 3], 192),
        ["convnext", "xlarge"] => convnext([3, 3, 27, 3], 256),
        ["mobilenetv3", "large", "100"] => Family::MobileNetV3,
        ["vit", size, patch, side] if side.parse::<usize>().is_ok() => {
            let sizes = [("tiny", 3, 12), ("small", 6, 12), ("base", 12, 12), ("large", 16, 24)];
            let (_, heads, depth) = sizes.into_iter().find(|known| known.0 == size)?;
            Family::Transformer(TransformerConfig {
                patch: patch.strip_prefix("patch")?.parse().ok()?,
                width: 64 * heads,
                depth,
                heads,
                mlp_width: 256 * heads,
                epsilon: 1e-6,
                tanh_gelu: false,
                layer_scale: false,
                class_token: true,
            })
        }
        _ => return None,
    })
}

/// A key that the file leaves out has transformers' default.
fn of_transformers(
    kind: &str,
    config: &Value,
    preprocessor: Option<&Value>,
    weights: Provenance,
) -> Described<BackboneConfig> {
    let config = config.get("vision_config").unwrap_or(config);
    let network = match kind {
        "vit" | "dinov2" | "siglip" | "siglip_vision_model" => {
            Family::Transformer(transformer(kind, config)?)
        }
        "resnet" => {
            require(config, "hidden_act", "relu".into())?;
            require(config, "downsample_in_first_stage", false.into())?;
            require(config, "downsample_in_bottleneck", false.into())?;
            let widths = field(config, "hidden_sizes", Some([256, 512, 1024, 2048]))?;
            Family::ResNet(ResNetConfig {
                stem_width: field(config, "embedding_size", Some(64))?,
                depths: field(config, "depths", Some([3, 4, 6, 3]))?,
                widths,
                bottlenecks: (config["layer_type"] != "basic")
                    .then(|| widths.map(|width| width / 4)),
            })
        }
        "convnext" => {
            require(config, "hidden_act", "gelu".into())?;
            Family::ConvNext(ConvNextConfig {
                depths: field(config, "depths", Some([3, 3, 9, 3]))?,
                widths: field(config, "hidden_sizes", Some([96, 192, 384, 768]))?,
                epsilon: field(config, "layer_norm_eps", Some(1e-12))?,
            })
        }
        _ => return Err(format!("purr has no `{kind}`")),
    };
    let input =
        preprocessor.ok_or("it has no preprocessor_config.json to say how pictures are scaled")?;
    let statistics = match input["do_normalize"].as_bool() {
        Some(false) => [[0.0; 3], [1.0; 3]],
        _ => [field(input, "image_mean", None)?, field(input, "image_std", None)?],
    };
    let resample = input["resample"].as_u64().or((kind == "vit").then_some(BILINEAR_IN_PILLOW));
    let filter =
        if resample == Some(BILINEAR_IN_PILLOW) { Filter::Bilinear } else { Filter::Bicubic };
    let (crop, size) = (&input["crop_size"], &input["size"]);
    let side = [&crop["height"], crop, &size["height"], &size["shortest_edge"], size]
        .into_iter()
        .find_map(Value::as_u64);
    let side = side.ok_or("its preprocessor_config.json has no `size`")? as usize;
    Ok(BackboneConfig { side, ..BackboneConfig::new(network, statistics, filter, weights) })
}

fn transformer(kind: &str, config: &Value) -> Described<TransformerConfig> {
    require(config, "use_swiglu_ffn", false.into())?;
    require(config, "qkv_bias", true.into())?;
    require(config, "vision_use_head", true.into())?;
    let is_siglip = kind.starts_with("siglip");
    let tanh_gelu = match config["hidden_act"].as_str() {
        None => is_siglip,
        Some("gelu") => false,
        Some("gelu_pytorch_tanh" | "gelu_new") => true,
        Some(other) => return Err(format!("purr has no activation `{other}`")),
    };
    let width: usize = field(config, "hidden_size", Some(768))?;
    Ok(TransformerConfig {
        patch: field(config, "patch_size", Some(if kind == "dinov2" { 14 } else { 16 }))?,
        width,
        depth: field(config, "num_hidden_layers", Some(12))?,
        heads: field(config, "num_attention_heads", Some(12))?,
        mlp_width: match kind {
            "dinov2" => (width as f64 * field(config, "mlp_ratio", Some(4.0))?) as usize,
            _ => field(config, "intermediate_size", Some(3072))?,
        },
        epsilon: field(config, "layer_norm_eps", Some(if kind == "vit" { 1e-12 } else { 1e-6 }))?,
        tanh_gelu,
        layer_scale: kind == "dinov2",
        class_token: !is_siglip,
    })
}

fn field<T: DeserializeOwned>(config: &Value, key: &str, default: Option<T>) -> Described<T> {
    match config.get(key) {
        Some(value) => T::deserialize(value).map_err(|_| format!("purr has no `{key}` of {value}")),
        None => default.ok_or(format!("its configuration has no `{key}`")),
    }
}

fn require(config: &Value, key: &str, expected: Value) -> Described<()> {
    match config.get(key) {
        Some(value) if *value != expected && !value.is_null() => {
            Err(format!("its `{key}` is {value}, and purr has only {expected}"))
        }
        _ => Ok(()),
    }
}

fn read_json(path: &Path) -> Result<Value> {
    let text = read_text(path)?;
    text.trim_start_matches('\u{feff}').parse().map_err(|error| Error::damaged(path, error))
}

fn read_text(path: &Path) -> Result<String> {
    let unreadable = |cause| Error::Read { path: path.into(), cause };
    if path.metadata().map_err(unreadable)?.len() > LARGEST_FILE {
        return Err(Error::damaged(path, "it is over 64 MiB"));
    }
    std::fs::read_to_string(path).map_err(unreadable)
}
