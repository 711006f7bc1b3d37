//! How a table was saved: its delimiter, its width, and what stands above its data.

use std::collections::BTreeMap;
use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::cells::{Row, Rows};
use crate::error::{Parsed, refuse};
use crate::formats::sheet::is_file_name;
use crate::formats::stream::over_limit;
use crate::limits::LINE_BYTES;
use crate::names::{Role, Words};
use purr_pictures::readable_size;

const DELIMITERS: [u8; 5] = *b",;\t| ";
/// Enough rows to get past any title.
const SAMPLE_ROWS: usize = 40;

/// The text as UTF-8, with no line over the limit.
pub(in crate::formats) fn decoded(stream: &mut dyn Read) -> io::Result<impl Read> {
    let mut decoder = DecodeReaderBytesBuilder::new();
    let text =
        decoder.utf8_passthru(true).strip_bom(true).build_with_buffer(stream, vec![0; 1 << 16])?;
    Ok(LineLimit { text, line_bytes: 0 })
}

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

/// For a table of names, where numbers are no guide: the delimiter that parts the most rows, and
/// parts them alike.
pub(super) fn delimiter_of_text(sample: &[u8]) -> Parsed<u8> {
    let (mut best, mut row) = ((0, b','), Row::default());
    // In a tie, the one that is least likely to stand inside a cell.
    for delimiter in *b"\t;,| " {
        // Names and labels have spaces in them, so those are the last resort.
        if delimiter == b' ' && best.0 > 0 {
            break;
        }
        let (mut rows, mut count) = (Rows::new(sample, delimiter), 0);
        let mut rows_by_length: BTreeMap<usize, usize> = BTreeMap::new();
        while count < SAMPLE_ROWS && rows.next(&mut row)? {
            count += 1;
            let is_one_name =
                delimiter == b' ' && is_file_name(&String::from_utf8_lossy(row.raw(row.len() - 1)));
            if row.len() > 1 && !is_one_name {
                *rows_by_length.entry(row.len()).or_default() += 1;
            }
        }
        let parted: usize = rows_by_length.values().sum();
        let score = parted + rows_by_length.values().max().unwrap_or(&0);
        if parted * 2 >= count && score > best.0 {
            best = (score, delimiter);
        }
    }
    Ok(best.1)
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
struct LineLimit<R> {
    text: R,
    line_bytes: usize,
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
