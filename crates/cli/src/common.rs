//! The flags that every command takes.

use purr_train::{Backend, Processor};

#[derive(clap::Args)]
#[command(next_help_heading = "Every command")]
pub struct Common {
    /// Where to compute: cpu (the default), ndarray or wgpu
    #[arg(long, global = true, value_name = "NAME")]
    backend: Option<Backend>,
    /// Which GPU: an index or part of a name from `purr devices`. Implies --backend wgpu
    #[arg(long, global = true, value_name = "GPU")]
    device: Option<String>,
    /// Print results as JSON
    #[arg(long, global = true)]
    pub json: bool,
}

impl Common {
    pub fn processor(&self) -> purr_train::Result<Processor> {
        match (self.backend, &self.device) {
            (backend, None) => backend.unwrap_or_default().open(),
            (None | Some(Backend::Wgpu), Some(choice)) => Processor::on_adapter(choice),
            (Some(backend), Some(_)) => Err(purr_train::Error::Setting(format!(
                "--device chooses a GPU, which --backend {backend} does not use. Leave one of them out"
            ))),
        }
    }
}
