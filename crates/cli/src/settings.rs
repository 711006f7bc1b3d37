//! A flag for each of a recipe's settings: its key, with dashes.

use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};
use purr_train::{Overrides, SETTINGS, Setting};

/// These have flags of another form: `--lr` and `--no-intercept`.
const SPELLED_OTHERWISE: [&str; 2] = ["learning_rate", "intercept"];

pub struct SettingFlags(pub Overrides);

fn settings() -> impl Iterator<Item = &'static Setting> {
    SETTINGS.iter().filter(|setting| !SPELLED_OTHERWISE.contains(&setting.key))
}

fn flag(setting: &'static Setting) -> Arg {
    let checked =
        |text: &str| Overrides::default().set(setting.key, text).map(|()| text.to_owned());
    let flag = Arg::new(setting.key)
        .long(setting.key.replace('_', "-"))
        .help(setting.help)
        .help_heading(setting.group)
        .value_name(setting.placeholder)
        .allow_negative_numbers(true)
        .value_parser(checked);
    match setting.placeholder {
        "true|false" => flag.num_args(0..=1).require_equals(true).default_missing_value("true"),
        _ if setting.key == "iterations" => flag.conflicts_with("epochs"),
        _ => flag,
    }
}

impl Args for SettingFlags {
    fn augment_args(command: Command) -> Command {
        command.args(settings().map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for SettingFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Self(Overrides::default());
        flags.update_from_arg_matches(matches).map(|()| flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for Setting { key, .. } in settings() {
            if let Some(text) = matches.get_one::<String>(key) {
                let invalid = |cause| clap::Error::raw(clap::error::ErrorKind::InvalidValue, cause);
                self.0.set(key, text).map_err(invalid)?;
            }
        }
        Ok(())
    }
}
