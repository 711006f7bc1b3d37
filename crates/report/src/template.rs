//! The templates, and the filters that they use.

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, UndefinedBehavior, Value, escape_formatter};

use crate::Error;
use crate::text::{count, duration, number, percent, printable, thousands};

fn source(name: &str) -> Option<&'static str> {
    Some(match name {
        "analysis.html" => include_str!("../templates/analysis.html"),
        "check.html" => include_str!("../templates/check.html"),
        "eval.html" => include_str!("../templates/eval.html"),
        "page.html" => include_str!("../templates/page.html"),
        "result.html" => include_str!("../templates/result.html"),
        "run.html" => include_str!("../templates/run.html"),
        "sweep.html" => include_str!("../templates/sweep.html"),
        _ => return None,
    })
}

/// Fills in a template. All text is escaped and made printable unless it is marked as safe.
pub fn render(name: &str, context: Value) -> Result<String, Error> {
    let mut environment = Environment::new();
    environment.set_loader(|name| Ok(source(name)));
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_formatter(|out, state, value| match value.as_str() {
        Some(text) if !value.is_safe() => {
            escape_formatter(out, state, &printable(text).as_ref().into())
        }
        _ => escape_formatter(out, state, value),
    });
    environment.add_function("count", count);
    environment.add_filter("duration", duration);
    environment.add_filter("number", number);
    environment.add_filter("percent", percent);
    environment.add_filter("thousands", thousands);
    let style = include_str!("../templates/style.css");
    environment.add_global("style", Value::from_safe_string(style.to_owned()));
    Ok(environment.get_template(name)?.render(context)?)
}
