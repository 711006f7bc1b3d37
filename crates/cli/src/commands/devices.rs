//! `purr devices`

use anyhow::Result;

use crate::common::Common;
use crate::output::{self, say};

pub fn run(common: &Common) -> Result<()> {
    let adapters = purr_train::adapters()?;
    if common.json {
        return output::json(&adapters);
    }
    for adapter in &adapters {
        let mark = if adapter.default { "  (default)" } else { "" };
        let about = [&adapter.kind, &adapter.api, &adapter.driver].map(String::as_str).join(", ");
        say!("{}  {}: {}{mark}", adapter.index, adapter.name, about.trim_end_matches(", "))?;
    }
    if !adapters.iter().any(|adapter| adapter.default) {
        say!("No GPU was found. Install its driver, or use the CPU.")?;
    }
    Ok(())
}
