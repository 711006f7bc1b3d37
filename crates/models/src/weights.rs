//! A module's tensors by name. A name is the path of fields to it, as in `layers.0.conv.weight`.

use burn::module::{Module, ModuleMapper, ModuleVisitor, Param};
use burn::tensor::{DType, Tensor, TensorData};

use crate::reading::read_data;
use crate::tensor_file::Tensors;

/// Copies the weights out of a module. Take `valid()` of a learning one first, to settle its batch norms.
pub fn collect(module: &impl Module) -> crate::Result<Tensors> {
    let mut collector =
        Collector { path: Path::default(), tensors: Some(Vec::new()), sizes: Vec::new() };
    module.visit(&mut collector);
    collector.tensors.into_iter().flatten().collect()
}

/// Whether no weight is infinite or NaN.
pub fn are_finite(module: &impl Module) -> crate::Result<bool> {
    Ok(collect(module)?.values().all(|data| data.iter().all(f32::is_finite)))
}

/// The number of values in each tensor, without making any of them.
pub fn sizes(module: &impl Module) -> Vec<(String, usize)> {
    let mut collector = Collector { path: Path::default(), tensors: None, sizes: Vec::new() };
    module.visit(&mut collector);
    collector.sizes
}

/// Replaces every weight of a module, or says which is missing, has the wrong shape or is left over.
pub fn assign<M: Module>(module: M, tensors: Tensors) -> Result<M, String> {
    let mut assigner = Assigner { path: Path::default(), tensors, fault: None };
    let module = module.map(&mut assigner);
    let unused = assigner.tensors.first_key_value().map(|(name, _)| {
        format!(
            "the model has no place for {} of its tensors, such as {name}",
            assigner.tensors.len()
        )
    });
    assigner.fault.or(unused).map_or(Ok(module), Err)
}

/// The module with its present weights, safe from replayed steps that overwrite their memory.
pub fn snapshot<M: Module>(module: M) -> M {
    match module.devices().iter().any(purr_kernels::is_gpu) {
        true => module.valid().map(&mut Copier),
        false => module,
    }
}

struct Copier;

impl ModuleMapper for Copier {
    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        param.map(purr_kernels::snapshot)
    }
}

/// The fields that lead to the tensor being visited.
#[derive(Default)]
struct Path(Vec<String>);

impl Path {
    fn enter(&mut self, field: &str, container: &str) {
        // An enum's variant is no field, and nor is what a struct merely wraps.
        let is_unnamed = container.starts_with("Enum") || field == "inner";
        self.0.push(if is_unnamed { String::new() } else { field.into() });
    }

    fn exit(&mut self) {
        self.0.pop();
    }

    fn name(&self) -> String {
        self.0.iter().filter(|field| !field.is_empty()).cloned().collect::<Vec<_>>().join(".")
    }
}

struct Collector {
    path: Path,
    tensors: Option<Vec<crate::Result<(String, TensorData)>>>,
    sizes: Vec<(String, usize)>,
}

impl ModuleVisitor for Collector {
    fn enter_module(&mut self, field: &str, container: &str) {
        self.path.enter(field, container);
    }

    fn exit_module(&mut self, _: &str, _: &str) {
        self.path.exit();
    }

    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        self.sizes.push((self.path.name(), param.lazy_shape().num_elements()));
        if let Some(tensors) = &mut self.tensors {
            tensors.push(read_data(param.val()).map(|data| (self.path.name(), data)));
        }
    }
}

struct Assigner {
    path: Path,
    tensors: Tensors,
    fault: Option<String>,
}

impl ModuleMapper for Assigner {
    fn enter_module(&mut self, field: &str, container: &str) {
        self.path.enter(field, container);
    }

    fn exit_module(&mut self, _: &str, _: &str) {
        self.path.exit();
    }

    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let (name, expected) = (self.path.name(), param.lazy_shape());
        let fault = match self.tensors.remove(&name) {
            Some(data) if data.dtype() != DType::F32 => {
                format!("its tensor {name} holds no floats")
            }
            Some(data) if *data.shape() == expected => {
                let tensor = Tensor::from_data(data, &param.lazy_device());
                return Param::initialized(param.id, tensor).set_require_grad(true);
            }
            Some(data) => format!(
                "its tensor {name} is {:?}, not {:?}",
                data.shape().to_vec(),
                expected.to_vec()
            ),
            None => format!("it has no tensor {name}"),
        };
        self.fault.get_or_insert(fault);
        param
    }
}
