//! How a table was saved: its delimiter, its width, and what stands above its data.

use std::collections::BTreeMap;
use std::io::{self, Read};

use super::cells::{Row, Rows};
use crate::error::{Parsed, refuse};
use crate::formats::stream::over_limit;
use crate::limits::LINE_BYTES;
use crate::names::{Role, Words};
use purr_pictures::readable_size;

const DELIMITERS: [u8; 5] = *b",;\t| ";
/// Enough rows to get past any title.
const SAMPLE_ROWS: usize = 40;

/// Reads the start of the text: [`SAMPLE_ROWS`] lines, or fewer very long ones.
pub(super) fn sample(text: &mut impl Read) -> io::Result<Vec<u8>> {
    const STEP: usize = 1 << 16;
    let (mut sample, mut lines) = (Vec::new(), 0);
    while text.take(STEP as u64).read_to_end(&mut sample)? == STEP {
        lines += memchr::memchr2_iter(b'\n', b'\r', &sample[sample.len() - STEP..]).count();
        if lines >= 2 * SAMPLE_ROWS || (lines >= 6 && sample.len() >= 1 << 20) {
            break;
        }
    }
    Ok(sample)
}

pub(super) struct Dialect {
    pub delimiter: u8,
    /// The number of cells in a row of data.
    pub width: usize,
}

impl Dialect {
    /// The delimiter and width that put the most numbers into rows of one width.
    pub fn of(sample: &[u8]) -> Parsed<Self> {
        let mut best = (0, Self { delimiter: b',', width: 1 });
        let mut row = Row::default();
        for delimiter in DELIMITERS.into_iter().filter(|delimiter| sample.contains(delimiter)) {
            let mut numbers_by_width: BTreeMap<usize, usize> = BTreeMap::new();
            let mut rows = Rows::new(sample, delimiter);
            for _ in 0..SAMPLE_ROWS {
                if rows.next(&mut row)? {
                    *numbers_by_width.entry(row.width()).or_default() += row.numbers().count();
                }
            }
            for (width, numbers) in numbers_by_width.into_iter().rev() {
                // A header alone has no numbers, yet is no single column either.
                let is_wide_text = best.0 == 0 && width > best.1.width.max(3) && delimiter != b' ';
                if numbers > best.0 || is_wide_text {
                    best = (numbers, Self { delimiter, width });
                }
            }
        }
        Ok(best.1)
    }

    /// Leaves the first row of data in `row`, and returns the header if there is one.
    pub fn skip_to_data(&self, rows: &mut Rows<impl Read>, row: &mut Row) -> Parsed<Option<Row>> {
        let mut header = None;
        for _ in 0..SAMPLE_ROWS {
            if !rows.next(row)? {
                break;
            }
            let numbers = row.numbers().count();
            let is_data = match self.width {
                1 => {
                    header.is_some()
                        || numbers == 1
                        || Words::of(&row.text(0)).role() != Some(Role::Labels)
                }
                // pandas leaves the heading of its index blank.
                2 | 3 => numbers > 0 && (header.is_some() || !row.is_blank(0)),
                // A short row of numbers is data too: it is then refused, not passed over.
                width => numbers * 2 >= width || (numbers > 3 && numbers * 2 > row.filled()),
            };
            if is_data && (header.is_some() || !is_numbering(row)) {
                return Ok(header);
            }
            // A title may stand above the header, and a row of units below it.
            let is_fuller =
                header.as_ref().is_none_or(|header: &Row| row.distinct() >= header.distinct());
            if row.filled() * 2 >= self.width && is_fuller {
                header = Some(row.clone());
            }
        }
        refuse!("holds no examples: it has no rows of numbers; save one picture a row")
    }
}

/// Whether a row is the header that pandas gives unnamed columns: 0, 1, 2 and so on.
fn is_numbering(row: &Row) -> bool {
    let numbers: Vec<f32> = row.numbers().collect();
    numbers.len() >= 4
        && numbers[0] <= 1.0
        && numbers.array_windows().all(|[one, next]| next - one == 1.0)
}

/// Refuses a line past the limit, before the CSV reader has gathered it whole.
pub(super) struct LineLimit<R> {
    text: R,
    line_bytes: usize,
}

impl<R> LineLimit<R> {
    pub fn new(text: R) -> Self {
        Self { text, line_bytes: 0 }
    }
}

impl<R: Read> Read for LineLimit<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let length = self.text.read(out)?;
        self.line_bytes = match memchr::memrchr2(b'\n', b'\r', &out[..length]) {
            Some(line_end) => length - line_end,
            None => self.line_bytes + length,
        };
        if self.line_bytes > LINE_BYTES {
            let limit = readable_size(LINE_BYTES as u64);
            return Err(over_limit(format!(
                "has a line over the limit of {limit}; save one picture a row, or use npz"
            )));
        }
        Ok(length)
    }
}
