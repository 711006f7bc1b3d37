//! The macros by which a setting, or a choice of words for one, is declared just once.

/// A setting, for an interface that offers them all.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    pub group: &'static str,
    /// Its name in a recipe.
    pub key: &'static str,
    /// What stands for its value in help, such as `N`.
    pub placeholder: &'static str,
    pub help: &'static str,
}

pub(super) fn parsed<T: std::str::FromStr<Err: ToString>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|error: T::Err| error.to_string())
}

/// From one list, makes `Recipe` with its defaults and ranges, `Overrides`, and `SETTINGS`.
///
/// Each setting reads `key: Type = default, given as OverrideType "PLACEHOLDER"`, and may go on
/// with `must test => "the rule"`.
macro_rules! settings {
    ($($group:literal {$(
        $(#[doc = $help:literal])+
        $key:ident: $type:ty = $default:expr, given as $given:ty, $placeholder:literal
        $(, must $test:expr => $rule:literal)?;
    )*})*) => {
        /// Every setting of a run. One that is `None` is worked out from the data.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct Recipe {
            pub format_version: u64,
            $($($(#[doc = $help])+ pub $key: $type,)*)*
            pub augment: Augment,
            pub fine_tune: Option<FineTune>,
        }

        impl Default for Recipe {
            fn default() -> Self {
                Self {
                    format_version: FORMAT_VERSION,
                    $($($key: $default,)*)*
                    augment: Augment::default(),
                    fine_tune: None,
                }
            }
        }

        impl Recipe {
            /// The rule that the first setting out of its range breaks.
            pub(super) fn broken_range(&self) -> Option<&'static str> {
                $($($(
                    let value: Option<$given> = self.$key.clone().into();
                    if !value.is_none_or($test) {
                        return Some($rule);
                    }
                )?)*)*
                None
            }
        }

        /// Settings given beside a recipe, which win over it.
        #[derive(Clone, Debug, Default)]
        pub struct Overrides {
            $($($(#[doc = $help])+ pub $key: Option<$given>,)*)*
            pub augment: Option<Augment>,
            /// Adds the default fine-tuning, unless the recipe has its own.
            pub fine_tune: bool,
        }

        impl Overrides {
            /// Gives one of the [`SETTINGS`] as text.
            pub fn set(&mut self, key: &str, text: &str) -> Result<(), String> {
                match key {
                    $($(stringify!($key) => {
                        self.$key = Some(super::declare::parsed::<$given>(text)?);
                    })*)*
                    _ => return Err(format!("there is no setting {key}")),
                }
                Ok(())
            }

            pub(super) fn copy_into(&self, recipe: &mut Recipe) {
                $($(if let Some(value) = self.$key.clone() {
                    recipe.$key = value.into();
                })*)*
            }
        }

        /// Every setting but those in tables of their own.
        pub const SETTINGS: &[Setting] = &[$($(Setting {
            group: $group,
            key: stringify!($key),
            placeholder: $placeholder,
            help: concat!($($help),+).trim_ascii(),
        },)*)*];
    };
}
pub(super) use settings;

/// An enum whose variants are words, in any letter case: people write `AdamW` as often as `adamw`.
macro_rules! choice {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $word)] $variant,)*
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                match text.to_lowercase().as_str() {
                    $($word => Ok(Self::$variant),)*
                    _ => Err(format!("`{text}` is none of {}", [$($word),*].join(", "))),
                }
            }
        }

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                text.parse()
            }
        }
    };
}
pub(super) use choice;
