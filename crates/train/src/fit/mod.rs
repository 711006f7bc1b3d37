//! The training loop, which every model shares. `step.rs` is its heart, and `loss.rs` the cost.

mod augment;
mod checkpoint;
mod history;
mod lesson;
mod loader;
mod loss;
mod micro_batch;
mod monitor;
mod optimizer;
mod random;
mod readback;
#[cfg(feature = "wgpu")]
mod resident;
mod sampler;
mod schedule;
mod step;
mod targets;

use burn::tensor::Device;
use purr_kernels::{Job, StepRunner, autocast, is_gpu};
use purr_models::{Model, weights};

use self::checkpoint::Checkpoints;
pub use self::history::Fitted;
pub use self::lesson::{CheckpointFile, Lesson};
use self::loader::{FullBatch, Gathering, Loader};
pub use self::loss::{Targets, cross_entropy};
pub(crate) use self::micro_batch::held_at_once;
use self::monitor::{Monitor, Status};
use self::optimizer::Optimizer;
use self::sampler::Sampler;
use self::step::step;
use self::targets::TargetEncoder;
use crate::device::device_of;
use crate::{Error, Event, Result};

/// Trains `model` on the device that it is on.
pub fn fit<M: Model>(model: M, lesson: Lesson) -> Result<Fitted<M>> {
    lesson.check()?;
    let recipe = &lesson.recipe.completed(lesson.train)?;
    let (lesson, device) = (Lesson { recipe, ..lesson }, device_of(&model)?);
    let _job = Job::begin(&device);
    let encoder = TargetEncoder::new(recipe, lesson.train, count_outputs(&model, lesson, &device)?);
    let micro_batch = micro_batch::size(model.footprint(), lesson, &device)?;
    let run = || {
        let loader = best_loader(lesson, micro_batch, encoder, device.clone().autodiff())?;
        descend(model, Sampler::new(lesson, micro_batch), loader, lesson)
    };
    let fitted = match purr_kernels::is_tuned(&device) {
        true => purr_kernels::with_threads_awake(run),
        false => run(),
    };
    lesson.observer.on(Event::Fitted);
    fitted.map_err(|error| error.with_batch_of(micro_batch))
}

fn descend<M: Model>(
    model: M,
    mut sampler: Sampler,
    mut loader: Box<dyn Loader + '_>,
    lesson: Lesson,
) -> Result<Fitted<M>> {
    let device = device_of(&model)?;
    let mut runner = StepRunner::new(&device, model.is_replayable() && loader.is_on_device());
    let mut optimizer = Optimizer::new(lesson.recipe, &runner);
    let mut checkpoints = Checkpoints::new(lesson);
    let (mut model, mut monitor) = match checkpoints.restore(&model, &mut optimizer)? {
        Some(restored) => restored,
        None => (weights::snapshot(model).train(), Monitor::new(lesson)),
    };

    while let Some(number) = monitor.next_step() {
        let batch = sampler.sample(number);
        device.seed(batch.seed);
        loader.send(&batch);
        optimizer.begin(number, schedule::rate_at(number, lesson), &mut runner);

        // The CPU simply calls this closure. A GPU records it once, and then replays it.
        let (in_place, in_bf16) = (runner.in_place(), lesson.recipe.trains_in_bf16());
        let (stepped, outputs) = runner.run(batch.labels.len(), model, |mut model| {
            optimizer.accumulate(batch.micro_batches.len());
            let mut outputs = Vec::new();
            for micro_batch in &batch.micro_batches {
                let (mut inputs, targets) = loader.load(&batch, micro_batch)?;
                (inputs.step.seed.value, inputs.step.in_place) =
                    (micro_batch.seed, in_place.clone());
                let (stepped, output) =
                    autocast(in_bf16, || step(model, inputs, &targets, &mut optimizer));
                model = stepped;
                outputs.push(output);
            }
            Result::Ok((model, outputs))
        })?;
        model = stepped;

        let status = monitor.close_step(&model, outputs, batch.labels)?;
        checkpoints.save_if_due(status, &model, &optimizer, &monitor)?;
        if status == Status::Interrupted {
            return Err(Error::Interrupted { step: Some(number + 1) });
        }
    }
    // A GPU need not pass a NaN on to the cost.
    let model = model.valid();
    if is_gpu(&device) && !weights::are_finite(&model)? {
        return Err(Error::diverged(monitor.history.step, lesson.recipe));
    }
    Ok(monitor.into_fitted(model))
}

fn best_loader<'a>(
    lesson: Lesson<'a>,
    micro_batch: usize,
    encoder: TargetEncoder,
    device: Device,
) -> Result<Box<dyn Loader + 'a>> {
    if lesson.repeats_one_batch() && lesson.train.inputs.in_memory().is_some() {
        return Ok(Box::new(FullBatch::new(lesson.train, micro_batch, &encoder, &device)?));
    }
    #[cfg(feature = "wgpu")]
    if let Some(resident) = resident::Resident::if_it_fits(lesson.train, &encoder, &device) {
        return Ok(Box::new(resident));
    }
    Ok(Box::new(Gathering { examples: lesson.train, encoder, device }))
}

fn count_outputs(model: &impl Model, lesson: Lesson, device: &Device) -> Result<usize> {
    let [_, outputs] = model.valid().logits(lesson.train.batch(0..1, device)?).dims();
    match lesson.train.classes {
        classes if classes == outputs.max(2) => Ok(outputs),
        classes => Err(Error::Setting(format!(
            "the model has {outputs} outputs, but the data has {classes} classes"
        ))),
    }
}
