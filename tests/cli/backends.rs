//! Every backend that this build has, against the CPU. Build with `--features ndarray,wgpu` for all.

#[cfg(unix)]
use crate::resume::{interrupt_at, piped, start};
use crate::sandbox::*;
use crate::tutorials::CAT_COSTS;

const OPTIONAL: [(&str, bool); 2] =
    [("ndarray", cfg!(feature = "ndarray")), ("wgpu", cfg!(feature = "wgpu"))];

fn built() -> impl Iterator<Item = &'static str> {
    ["cpu"]
        .into_iter()
        .chain(OPTIONAL.into_iter().filter(|&(_, is_built)| is_built).map(|(name, _)| name))
}

/// Any adapter will do, be it only a software one.
fn flags_for(backend: &str) -> String {
    format!("--backend {backend} {}", if backend == "wgpu" { "--device 0" } else { "" })
}

#[test]
fn the_cat_recipe_gives_the_tutorials_results() {
    let Some(purr) = Sandbox::with_cat() else { return };
    for (backend, span) in built().flat_map(|backend| [(backend, true), (backend, false)]) {
        let metrics = purr.json(&format!("train cat --span={span} {}", flags_for(backend)));
        assert_eq!(metrics["span"].as_u64(), span.then_some(209));
        assert!(metrics["device"].as_str().unwrap().starts_with(backend));
        assert_within(1e-5, &column(&metrics["costs"], "cost"), &CAT_COSTS);
        assert_eq!(
            [&metrics["train"]["correct"], &metrics["test"]["correct"]],
            [207, 35],
            "{backend}"
        );
    }
}

#[test]
fn one_seed_takes_the_same_steps_and_a_model_gives_the_same_predictions() {
    let purr = Sandbox::new();
    purr.picture_folder("data", &["a", "b", "c"], 4, 8);
    for (index, model) in
        ["softmax", "conv:8,pool,res:8,dropout:0.3,gap,dense:9"].into_iter().enumerate()
    {
        let flags = "--optimizer adamw --batch-size 6 --iterations 4 --shift 0.2 --report-every 1 --validation 0";
        let costs = |backend| {
            column(
                &purr.json(&format!(
                    "train data --model {model} {flags} {} --out {backend}-{index}",
                    flags_for(backend)
                ))["costs"],
                "cost",
            )
        };
        let probabilities = |trained: &str, backend: &str| -> Vec<f64> {
            let lines =
                purr.json_lines(&format!("predict {trained}-{index} data {}", flags_for(backend)));
            lines.iter().map(|line| number(&line["probabilities"]["a"])).collect()
        };
        let on_cpu = costs("cpu");
        assert_eq!((on_cpu.len(), probabilities("cpu", "cpu").len()), (4, 12));
        for backend in built().skip(1) {
            assert_within(1e-3, &costs(backend), &on_cpu);
            assert_within(1e-4, &probabilities("cpu", backend), &probabilities("cpu", "cpu"));
            assert_within(1e-4, &probabilities(backend, "cpu"), &probabilities(backend, backend));
        }
    }
}

#[cfg(unix)]
#[test]
fn a_backbones_run_resumes_on_another_backend() {
    let purr = Sandbox::new();
    purr.picture_folder("data", &["a", "b"], 2, 60);
    for backend in built().filter(|_| has_weights(purr_models::BackboneKind::MobileNetV3)) {
        let train =
            format!("train data --model mobilenetv3 --iterations 100000000 --out {backend}");
        interrupt_at(start(&purr, &train), "Cost at step 0");
        // Even on one backend, other instructions round the features in another way.
        std::fs::remove_dir_all(purr.path("cache")).unwrap();
        let mut resume = purr.command(&format!("{train} --resume {}", flags_for(backend)));
        interrupt_at(piped(resume.env("PURR_SIMD", "baseline")), "Cost at step");
    }
}

#[test]
fn one_that_is_not_there_gets_a_message() {
    let purr = Sandbox::new();
    purr.refuses(2, "train mnist --backend cuda", &["cpu, ndarray and wgpu"]);
    for (backend, _) in OPTIONAL.into_iter().filter(|&(_, is_built)| !is_built) {
        purr.refuses(
            1,
            &format!("train mnist --backend {backend}"),
            &[&format!("--features {backend}")],
        );
    }
}
