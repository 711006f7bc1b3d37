//! An architecture fitted to a picture shape and a number of classes.

use burn::module::Module;
use burn::tensor::Device;
use purr_pictures::Shape;

use crate::layers::Layer;
use crate::{
    Architecture, Backbone, BackboneConfig, BackboneName, Dense, Error, Footprint, Head, Init,
    LayerKind, Logistic, Network, Result, Softmax,
};

/// Everything that decides the shapes of a network's weights.
#[derive(Clone, Debug, PartialEq)]
pub struct Blueprint {
    pub architecture: Architecture,
    pub input: Shape,
    pub classes: usize,
    /// Whether the output layer has a bias.
    pub intercept: bool,
    /// Whether a picture may have several classes or none, so that each gets a neuron of its own.
    pub is_multi_label: bool,
}

/// One row of the table of layers.
#[derive(Clone, Debug, PartialEq)]
pub struct LayerInfo {
    pub name: String,
    /// The shape of one picture after it.
    pub output: Shape,
    pub parameters: usize,
}

impl Blueprint {
    /// The network with its initial weights, and its table of layers.
    ///
    /// A backbone's weights are random here; [`Backbone::pretrained`] has the published ones.
    pub fn build(&self, seed: u64, device: &Device) -> Result<(Network, Vec<LayerInfo>)> {
        self.build_on(None, seed, device)
    }

    /// The same, given the description of its backbone. Only a known one's can be left out.
    pub fn build_on(
        &self,
        config: Option<&BackboneConfig>,
        seed: u64,
        device: &Device,
    ) -> Result<(Network, Vec<LayerInfo>)> {
        let init = &mut Init::new(seed, device);
        let mut table = vec![LayerInfo { name: "input".into(), output: self.input, parameters: 0 }];
        let (mut shape, mut backbone, mut layers) = (self.input, None, Vec::new());
        match &self.architecture {
            Architecture::Logistic | Architecture::Softmax => (),
            Architecture::Backbone(name) => {
                let config = match (config, name) {
                    (Some(config), _) => config,
                    (None, BackboneName::Known(kind)) => &kind.config(),
                    _ => return Err(Error::Architecture(format!("{name} is not described"))),
                };
                config.check().map_err(Error::Architecture)?;
                if shape != config.shape() {
                    return Err(Error::Architecture(format!(
                        "{name} takes {} pictures, not {shape}",
                        config.shape()
                    )));
                }
                shape = Shape::flat(config.feature_count());
                let parameters = learned(backbone.insert(Backbone::new(config, init)));
                let name = match name {
                    BackboneName::Known(kind) => kind.name(),
                    _ => "backbone",
                };
                table.push(LayerInfo { name: name.into(), output: shape, parameters });
            }
            Architecture::Layers(kinds) => {
                for (index, &kind) in kinds.iter().enumerate() {
                    let output = output_of(kind, shape).map_err(|why| {
                        Error::Architecture(format!(
                            "layer {} (`{kind}`) does not fit {} pictures: {why}",
                            index + 1,
                            self.input
                        ))
                    })?;
                    let layer = Layer::new(kind, shape, init);
                    table.push(LayerInfo {
                        name: kind.to_string(),
                        output,
                        parameters: learned(&layer),
                    });
                    layers.push(layer);
                    shape = output;
                }
            }
        }
        let head = self.head(shape.len(), init)?;
        let name = if matches!(head, Head::Logistic(_)) { "logistic" } else { "softmax" };
        let [outputs, _] = head.linear().weight.dims();
        table.push(LayerInfo {
            name: name.into(),
            output: Shape::flat(outputs),
            parameters: learned(&head),
        });
        // A layer holds a few tensors of its output's size, and the backward pass makes more.
        let outputs = table[1..].iter().map(|row| row.output.len());
        let footprint = Footprint {
            widest: outputs.clone().max().unwrap_or(1),
            held: 4 * outputs.sum::<usize>(),
            is_packed: false,
        };
        let network = Network { backbone, layers, head, footprint };
        check_limit(&network, &table, device)?;
        Ok((network, table))
    }

    /// The output layer alone, to learn from so many of a backbone's `features`.
    pub fn build_head(&self, features: usize, device: &Device) -> Result<Network> {
        let head = self.head(features, &mut Init::new(0, device))?;
        let footprint =
            Footprint { widest: features, held: 4 * (features + self.classes), is_packed: false };
        Ok(Network { backbone: None, layers: Vec::new(), head, footprint })
    }

    fn head(&self, inputs: usize, init: &mut Init) -> Result<Head> {
        if self.architecture == Architecture::Logistic && self.classes != 2 && !self.is_multi_label
        {
            let classes = self.classes;
            return Err(Error::Architecture(format!(
                "logistic regression tells two classes apart, not {classes}. Use softmax"
            )));
        }
        let one_neuron =
            self.classes == 2 && self.architecture != Architecture::Softmax && !self.is_multi_label;
        let outputs = if one_neuron { 1 } else { self.classes };
        let mut linear = match self.architecture {
            // Through zero weights no gradient would reach the hidden layers.
            Architecture::Layers(_) => Dense::new(inputs, outputs, 1.0, init),
            _ => Dense::zeros(inputs, outputs, init),
        };
        linear.bias = linear.bias.filter(|_| self.intercept);
        Ok(if one_neuron || self.is_multi_label {
            Head::Logistic(Logistic { linear })
        } else {
            Head::Softmax(Softmax { linear })
        })
    }
}

impl LayerInfo {
    /// `14x14x32`, or just `128` once the picture is flat.
    pub fn output_text(&self) -> String {
        match self.output {
            Shape { height: 1, width: 1, channels } => channels.to_string(),
            shape => shape.to_string(),
        }
    }
}

/// A batch can be cut to fit a GPU's largest buffer, but a weight and a single picture cannot.
fn check_limit(network: &Network, table: &[LayerInfo], device: &Device) -> Result<()> {
    let Some(limit) = purr_kernels::largest_tensor(device) else {
        return Ok(());
    };
    let of_weights = crate::weights::sizes(network).into_iter();
    let of_pictures =
        table.iter().map(|row| (format!("one picture at `{}`", row.name), row.output.len()));
    let sizes =
        of_weights.map(|(name, len)| (format!("the tensor {name}"), len)).chain(of_pictures);
    let mut sizes = sizes.map(|(what, len)| (what, len as u64 * size_of::<f32>() as u64));
    match sizes.find(|&(_, needed)| needed > limit) {
        Some((what, needed)) => Err(Error::GpuLimit { what, needed, limit }),
        None => Ok(()),
    }
}

/// Batch norm's running statistics are stored, but not learned.
fn learned(module: &impl Module) -> usize {
    let sizes = crate::weights::sizes(module).into_iter();
    sizes.filter(|(name, _)| !name.contains("running_")).map(|(_, size)| size).sum()
}

fn output_of(kind: LayerKind, input: Shape) -> std::result::Result<Shape, String> {
    let Shape { height, width, channels } = input;
    match kind {
        LayerKind::Dense(units) => Ok(Shape::flat(units)),
        LayerKind::Dropout(_) => Ok(input),
        LayerKind::GlobalAverage => Ok(Shape::flat(channels)),
        LayerKind::Pool if height.min(width) < 2 => {
            Err(format!("only {height}x{width} pixels are left to pool. Remove it"))
        }
        LayerKind::Pool => Ok(Shape { height: height / 2, width: width / 2, channels }),
        _ if height * width == 1 => {
            Err("only one pixel is left to convolve. Put it before dense, gap or the last pool"
                .into())
        }
        LayerKind::Conv(channels)
        | LayerKind::ConvNorm(channels)
        | LayerKind::Residual(channels) => Ok(Shape { channels, ..input }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(model: &str, classes: usize) -> Result<Vec<(String, usize)>> {
        let input = Shape { height: 28, width: 28, channels: 1 };
        let blueprint = Blueprint {
            architecture: model.parse()?,
            input,
            classes,
            intercept: true,
            is_multi_label: false,
        };
        Ok(blueprint
            .build(0, &Device::flex())?
            .1
            .iter()
            .map(|row| (row.output_text(), row.parameters))
            .collect())
    }

    #[test]
    fn infers_shapes_and_counts_parameters() {
        let expected = [
            ("28x28x1", 0),
            ("28x28x32", 9 * 32 + 32),
            ("14x14x32", 0),
            ("14x14x8", 9 * 32 * 8 + 9 * 8 * 8 + 32 * 8 + 3 * 2 * 8),
            ("7x7x8", 0),
            ("3x3x8", 0),
            ("20", 72 * 20 + 20),
            ("10", 210),
        ];
        assert_eq!(
            table("conv:32,pool,res:8,pool,pool,dense:20", 10).unwrap(),
            expected.map(|(shape, count)| (shape.into(), count))
        );
    }

    #[test]
    fn names_the_layer_that_does_not_fit() {
        for (model, named) in [
            ("pool,pool,pool,pool,pool", "layer 5 (`pool`)"),
            ("dense:9,conv:4", "layer 2 (`conv:4`)"),
            ("logistic", "softmax"),
        ] {
            let message = table(model, 10).unwrap_err().to_string();
            assert!(message.contains(named), "{message}");
        }
    }
}
