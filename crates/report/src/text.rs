//! Names and numbers as a reader should see them.

use std::borrow::Cow;

/// Spells out the characters that would act instead of show, such as `\n` or `\u{1b}`.
///
/// The result is safe to print on a terminal, and holds only characters that XML allows.
///
/// ```
/// assert_eq!(purr_report::printable("猫\x1b[2J"), r"猫\u{1b}[2J");
/// ```
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return Cow::Borrowed(text);
    }
    let mut spelled = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unprintable(character) {
            spelled.extend(character.escape_default());
        } else {
            spelled.push(character);
        }
    }
    Cow::Owned(spelled)
}

fn is_unprintable(character: char) -> bool {
    let breaks_or_reorders = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let illegal_in_xml = matches!(character, '\u{fffe}' | '\u{ffff}');
    character.is_control() || breaks_or_reorders || illegal_in_xml
}

/// `0.7` as `70.0%`. Only a perfect score is shown as `100.0%`.
pub fn percent(share: f64) -> String {
    let shown = if share < 1.0 { share.min(0.999) } else { share };
    format!("{:.1}%", shown * 100.0)
}

/// `12289` as `12,289`.
pub fn thousands(count: usize) -> String {
    match (count / 1000, count % 1000) {
        (0, rest) => rest.to_string(),
        (higher, rest) => format!("{},{rest:03}", thousands(higher)),
    }
}

/// `1 copy`, or `1,200 copies`.
pub fn count(amount: usize, one: &str, many: &str) -> String {
    format!("{} {}", thousands(amount), if amount == 1 { one } else { many })
}

/// A number to four significant digits, with an exponent only where it is very large or small.
pub fn number(value: f64) -> String {
    let rounded: f64 = format!("{value:.3e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-4..1e6).contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}

/// A length of time in the unit that suits it.
pub fn duration(seconds: f64) -> String {
    match seconds {
        ..1.0 => format!("{:.0} ms", seconds * 1000.0),
        ..120.0 => format!("{seconds:.1} s"),
        _ => format!("{:.1} min", seconds / 60.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_as_people_write_them() {
        assert_eq!(percent(0.99043), "99.0%");
        assert_eq!(percent(0.99999), "99.9%");
        assert_eq!(percent(1.0), "100.0%");
        assert_eq!(thousands(0), "0");
        assert_eq!(thousands(1_002_030), "1,002,030");
        assert_eq!(number(0.1 + 0.2), "0.3");
        assert_eq!(number(0.584508), "0.5845");
        assert_eq!(number(36_000.4), "36000");
        assert_eq!(number(2.5e-7), "2.5e-7");
        assert_eq!(duration(0.052), "52 ms");
        assert_eq!(duration(150.0), "2.5 min");
    }

    #[test]
    fn only_acting_characters_are_spelled_out() {
        assert!(matches!(printable("<b>猫 & co"), Cow::Borrowed(_)));
        assert_eq!(printable("a\nb\u{9b}\u{202e}"), r"a\nb\u{9b}\u{202e}");
    }
}
