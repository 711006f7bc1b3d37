//! From named arrays, out of any container, to splits.

mod fourth_channel;
mod labels;
mod layout;
mod roles;
mod scale;

use crate::array::{Array, Data, Numbers};
use crate::classes::{Found, Labels};
use crate::error::{Flaw, OpenOption};
use crate::formats::Reading;
use crate::names::Part;
use crate::{Pictures, Result};
use fourth_channel::FourthChannel;
use layout::Layout;
use rayon::prelude::*;
use roles::Chosen;

/// One split's arrays, read, before the data set's scale is known.
struct Loaded {
    part: Part,
    file: String,
    layout: Layout,
    numbers: Numbers,
    labels: Option<Labels>,
}

/// `source` is what the user asked for, to name in messages.
pub(crate) fn splits(
    source: &str,
    arrays: Vec<Array>,
    reading: &mut Reading,
) -> Result<Vec<Found>> {
    let warnings = &mut reading.warnings;
    let (chosen, name_lists) =
        roles::choose(arrays, reading.options, warnings).map_err(|flaw| flaw.in_file(source))?;
    let name_lists =
        name_lists.into_iter().map(labels::NameList::read).collect::<Result<Vec<_>>>()?;
    let mut splits = chosen
        .into_par_iter()
        .map(|chosen| load(chosen, &name_lists))
        .collect::<Result<Vec<_>>>()?;

    // Before the scale is decided, since depth or infrared may have a range of its own.
    if let Some(first) = splits.first()
        && let Some(fourth) = FourthChannel::of(&first.layout, &first.numbers)
    {
        warnings.extend(fourth.remark().map(|remark| format!("{}: {remark}", first.file)));
        if fourth == FourthChannel::Measurement {
            splits
                .iter_mut()
                .for_each(|split| split.layout.drop_fourth_channel(&mut split.numbers));
        }
    }

    let mut ranges = Vec::new();
    for split in &splits {
        ranges.push(
            scale::Range::of(&split.numbers, split.layout.values_per_picture())
                .map_err(|flaw| flaw.in_file(&split.file))?,
        );
    }
    let decision = scale::Decision::for_all(&ranges);
    if let Some(first) = splits.first()
        && first.layout.looks_planar(&first.numbers)
    {
        warnings.push(format!(
            "{}: each row is read as a red, a green and a blue plane, as CIFAR's are",
            first.file
        ));
        splits.iter_mut().for_each(|split| split.layout.make_planar());
    }

    let mut found = Vec::new();
    for (Loaded { part, file, layout, numbers, labels }, range) in splits.into_iter().zip(ranges) {
        let remarks = [decision.remark(range), layout.remark()];
        warnings.extend(remarks.into_iter().flatten().map(|remark| format!("{file}: {remark}")));
        let pixels =
            decision.apply(numbers).and_then(|numbers| layout.arrange(numbers, decision.scale()));
        let pictures = Pictures::from_pixels(
            &file,
            pixels.map_err(|flaw| flaw.in_file(&file))?,
            decision.scale(),
        );
        found.push(Found { part, pictures, labels });
    }
    Ok(found)
}

fn load(
    Chosen { part, pixels, labels }: Chosen,
    name_lists: &[labels::NameList],
) -> Result<Loaded> {
    let (file, title) = (pixels.file.clone(), pixels.title());
    let layout = Layout::of(&pixels, labels.as_ref()).map_err(|flaw| flaw.in_file(&title))?;
    let Data::Numbers(numbers) = pixels.read()? else {
        return Err(Flaw::needs(
            OpenOption::Pixels,
            "holds text, not pixels; name the pictures' array",
        )
        .in_file(title));
    };
    let labels = labels.map(|array| labels::read(array, layout.count(), name_lists)).transpose()?;
    Ok(Loaded { part, file, layout, numbers, labels })
}
