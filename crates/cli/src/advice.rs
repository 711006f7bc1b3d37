//! The flags that mend the libraries' errors.

use purr_data::OpenOption;
use purr_train::{DataProblem, DeviceProblem, Error, FolderProblem, Phase};

const USE_THE_CPU: &str = "--backend cpu uses the CPU";

pub fn for_error(error: &anyhow::Error) -> Option<String> {
    let in_training = error.downcast_ref().and_then(for_training);
    in_training.or_else(|| error.downcast_ref().and_then(for_model))
}

fn for_training(error: &Error) -> Option<String> {
    Some(match error {
        Error::Data(purr_data::Error::Invalid { option, .. }) => match (*option)? {
            OpenOption::Pixels => "--pixels NAME names the pictures".into(),
            OpenOption::Labels => "--labels NAME names the labels".into(),
        },
        Error::Model(error) => for_model(error)?,
        Error::Unusable { problem, .. } => match problem {
            DataProblem::NoLabels
            | DataProblem::SeveralLabels
            | DataProblem::TooManyClasses { .. } => "--labels NAME names the labels".into(),
            DataProblem::OnlyHeldOut => "--test DATA names the test data".into(),
            _ => return None,
        },
        Error::Device(problem) => match problem {
            DeviceProblem::NotBuilt(backend) => {
                format!("build with --features {backend}; {USE_THE_CPU}")
            }
            DeviceProblem::NoGpu { software: Some(_) } => {
                format!("--device 0 asks for the software; {USE_THE_CPU}")
            }
            DeviceProblem::Unknown(_) => "`purr devices` lists them".into(),
            _ => USE_THE_CPU.into(),
        },
        Error::Folder { problem, .. } => match problem {
            FolderProblem::Occupied { is_unfinished: true } => {
                "--resume goes on with the run there; --out DIR names another folder".into()
            }
            FolderProblem::Finished | FolderProblem::NothingToResume => {
                "--out DIR names the run; leave out --resume to start a new one".into()
            }
            FolderProblem::OtherSettings(_)
            | FolderProblem::EditedRecipe(_)
            | FolderProblem::OtherData => "leave out --resume to start a new run".into(),
            _ => "--out DIR names the folder".into(),
        },
        Error::Diverged { rate, decay: Some(_), phase: Phase::Main, .. } => {
            format!("try --weight-decay {:.0e}", (0.001 / rate).min(0.01))
        }
        Error::Diverged { rate, phase, .. } => {
            try_setting(*phase, "--lr", "learning_rate", &format!("{:.0e}", rate / 10.0))
        }
        Error::GpuMemory { batch, phase } => {
            try_setting(*phase, "--batch-size", "batch_size", &(batch / 2).to_string())
        }
        _ => return None,
    })
}

fn for_model(error: &purr_models::Error) -> Option<String> {
    use purr_models::Error::{Device, GpuLimit, GpuMemory};
    matches!(error, Device(_) | GpuMemory | GpuLimit { .. }).then(|| USE_THE_CPU.into())
}

/// The flags do not reach fine-tuning, whose settings are in a recipe alone.
fn try_setting(phase: Phase, flag: &str, key: &str, value: &str) -> String {
    match phase {
        Phase::Main => format!("try {flag} {value}"),
        Phase::FineTuning => format!("try `{key} = {value}` under [fine_tune] in a recipe"),
    }
}
