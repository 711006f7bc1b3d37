//! Keyword arguments, as a request to train.

use std::collections::BTreeMap;

use purr_train::{Backend, Error, Processor, Request, Result, Source};

/// Each of the `options` is text, under its name in a recipe or else its flag's.
pub fn request(data: String, options: BTreeMap<String, String>) -> Result<Request> {
    let mut request = Request { data: Source::new(data), ..Request::default() };
    for (key, text) in options {
        let wrong = |cause: String| Error::Setting(format!("{key}={text}: {cause}"));
        let is_on = || text.parse::<bool>().map_err(|error| wrong(error.to_string()));
        match key.as_str() {
            "out" => request.out = Some(text.into()),
            "recipe" => request.recipe = Some(text),
            "test" => request.test = Some(text),
            "labels" => request.data.options.labels = Some(text),
            "pixels" => request.data.options.pixels = Some(text),
            "device" => request.processor = processor(&text)?,
            "resume" => request.resume = is_on()?,
            "fine_tune" => request.overrides.fine_tune = is_on()?,
            _ => request.overrides.set(&key, &text).map_err(wrong)?,
        }
    }
    Ok(purr::repeatable(request))
}

/// A backend's name, or else a GPU as `purr devices` lists them.
pub fn processor(device: &str) -> Result<Processor> {
    device.parse().map_or_else(|_| Processor::on_adapter(device), Backend::open)
}
