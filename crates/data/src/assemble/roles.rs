//! Deciding which arrays are pictures, labels and class names, and of which split.
//!
//! Names decide first, then position in a tuple, then shape. Two candidates are never guessed
//! between.

use std::collections::BTreeMap;
use std::path::Path;

use crate::OpenOptions;
use crate::array::Array;
use crate::error::{Flaw, OpenOption, Parsed, refuse};
use crate::names::{Part, Role, Words};
use purr_pictures::paths::file_name;

/// The arrays of one split.
pub(super) struct Chosen {
    pub part: Part,
    pub pixels: Array,
    pub labels: Option<Array>,
}

/// What is known of an array before it is read.
struct Candidate {
    /// Its place in the list of arrays.
    index: usize,
    file: String,
    /// What the user calls it: its name in the file, or the file's name.
    name: String,
    shape: Vec<usize>,
    is_text: bool,
    is_position: bool,
    part: Option<Part>,
    role: Option<Role>,
}

impl Candidate {
    fn of(index: usize, array: &Array) -> Self {
        let (name, steps) = match array.name.as_str() {
            "" => (file_name(Path::new(&array.file)), vec![Words::of_file(&array.file)]),
            name => (name.to_owned(), name.rsplit('/').map(Words::of).collect()),
        };
        let is_position = !array.name.is_empty() && steps[0].is_position();
        // A group called `data` holds labels as well, so a position says more than its name.
        let role =
            steps.iter().find_map(Words::role).filter(|role| !is_position || *role != Role::Pixels);
        let part = steps.iter().find_map(Words::part);
        Self {
            index,
            file: array.file.clone(),
            name,
            shape: array.shape.clone(),
            is_text: array.is_text,
            is_position,
            part,
            role,
        }
    }

    /// The length of a row or a column of values.
    fn vector_length(&self) -> Option<usize> {
        match self.shape[..] {
            [length] | [length, 1] | [1, length] => Some(length),
            _ => None,
        }
    }

    fn could_be_pixels(&self) -> bool {
        !self.is_text && self.shape.len() >= 2
    }

    /// Whether the pixels or labels option means this array. `x_train` means `x_test` too.
    fn answers_to(&self, option: &str) -> bool {
        let bare = |name: &str| Words::of(name).without_part();
        bare(&self.name) == bare(option)
            || Words::of_file(&self.name).without_part() == bare(option)
    }
}

/// Returns the arrays of each split, and the lists of class names.
pub(super) fn choose(
    arrays: Vec<Array>,
    options: &OpenOptions,
    warnings: &mut Vec<String>,
) -> Parsed<(Vec<Chosen>, Vec<Array>)> {
    let arrays = join_batches(arrays);
    let contents = listing(&arrays);
    let mut candidates: Vec<Candidate> =
        arrays.iter().enumerate().map(|(index, array)| Candidate::of(index, array)).collect();
    name_by_position(&mut candidates);
    name_by_file(&mut candidates);
    let picks = pick(&mut candidates, options, warnings).map_err(|flaw| Flaw {
        problem: format!("{}. It holds:{contents}", flaw.problem),
        ..flaw
    })?;

    let mut arrays: Vec<Option<Array>> = arrays.into_iter().map(Some).collect();
    let mut chosen = Vec::new();
    for (part, (pixels, labels)) in picks {
        let labels = labels.and_then(|index| arrays[index].take());
        chosen.extend(arrays[pixels].take().map(|pixels| Chosen { part, pixels, labels }));
    }
    let name_lists = candidates
        .iter()
        .filter(|list| list.role == Some(Role::ClassNames) && list.vector_length().is_some());
    Ok((chosen, name_lists.filter_map(|list| arrays[list.index].take()).collect()))
}

/// The index of each split's pictures and labels.
type Picks = BTreeMap<Part, (usize, Option<usize>)>;

fn pick(
    candidates: &mut [Candidate],
    options: &OpenOptions,
    warnings: &mut Vec<String>,
) -> Parsed<Picks> {
    obey(candidates, options.pixels.as_deref(), Role::Pixels)?;
    obey(candidates, options.labels.as_deref(), Role::Labels)?;
    let has_named_pixels =
        candidates.iter().any(|array| array.role == Some(Role::Pixels) && array.could_be_pixels());

    let mut picks = Picks::new();
    // Arrays of no split come last: they are the training split only if no other is.
    for part in [Some(Part::Train), Some(Part::Validation), Some(Part::Test), None] {
        if part.is_none() && picks.contains_key(&Part::Train) {
            break;
        }
        let group: Vec<&Candidate> = candidates.iter().filter(|array| array.part == part).collect();
        let is_pixels = |array: &Candidate| match has_named_pixels {
            true => array.role == Some(Role::Pixels),
            false => array.role.is_none() && array.vector_length().is_none(),
        };
        let Some(pixels) = only(
            &group,
            |array| array.could_be_pixels() && is_pixels(array),
            "pictures",
            OpenOption::Pixels,
        )?
        else {
            continue;
        };
        let mut labels = only(
            &group,
            |array| array.role == Some(Role::Labels) && !array.shape.is_empty(),
            "labels",
            OpenOption::Labels,
        )?;
        if labels.is_none() && options.labels.is_none() {
            let fits = |array: &Candidate| {
                let may_be_labels = array.role.is_none()
                    || (array.role == Some(Role::ClassNames) && !array.is_text);
                may_be_labels
                    && array.index != pixels.index
                    && array.vector_length() == Some(pixels.shape[0])
            };
            labels = only(&group, fits, "labels", OpenOption::Labels)?;
            warnings.extend(labels.map(|labels| {
                format!(
                    "{} is taken for the labels; the labels option names another array",
                    labels.name
                )
            }));
        }
        picks
            .insert(part.unwrap_or(Part::Train), (pixels.index, labels.map(|labels| labels.index)));
    }
    if picks.is_empty() {
        let problem = "has no array that looks like pictures; one needs a shape such as (n, height, width), or to be named";
        return Err(Flaw::needs(OpenOption::Pixels, problem));
    }
    Ok(picks)
}

/// Gives `role` to the arrays that the user named, and to no others.
fn obey(candidates: &mut [Candidate], option: Option<&str>, role: Role) -> Parsed<()> {
    let Some(option) = option else { return Ok(()) };
    if !candidates.iter().any(|array| array.answers_to(option)) {
        refuse!("has no array named \"{option}\"");
    }
    for array in candidates {
        if array.answers_to(option) {
            array.role = Some(role);
        } else if array.role == Some(role) {
            array.role = Some(Role::Identifiers);
        }
    }
    Ok(())
}

fn only<'a>(
    group: &[&'a Candidate],
    wanted: impl Fn(&Candidate) -> bool,
    what: &str,
    option: OpenOption,
) -> Parsed<Option<&'a Candidate>> {
    let mut matches = group.iter().filter(|array| wanted(array));
    match (matches.next(), matches.next()) {
        (Some(one), Some(other)) => Err(Flaw::needs(
            option,
            format!("both {} and {} could be the {what}; name one", one.name, other.name),
        )),
        (one, _) => Ok(one.copied()),
    }
}

/// Reads tuples as people write them: `(x, y)`, `((x, y), (x, y))`, `(x, x, y, y)` and so on. The
/// arrays with the largest rows are the pictures; two are train and test, and three are train,
/// validation and test.
fn name_by_position(candidates: &mut [Candidate]) {
    let mut groups: BTreeMap<(String, Option<Part>), Vec<&mut Candidate>> = BTreeMap::new();
    for array in candidates.iter_mut().filter(|array| array.is_position && array.role.is_none()) {
        groups.entry((array.file.clone(), array.part)).or_default().push(array);
    }
    for ((_, named_part), group) in groups {
        let row_size = |array: &Candidate| {
            array.shape.iter().skip(1).fold(1usize, |size, &side| size.saturating_mul(side))
        };
        let largest =
            group.iter().filter(|array| array.could_be_pixels()).map(|array| row_size(array)).max();
        let (pixels, labels): (Vec<_>, Vec<_>) =
            group.into_iter().partition(|array| Some(row_size(array)) == largest);
        let parts: &[Part] = match (named_part, pixels.len()) {
            (_, count) if count != labels.len() => continue,
            (_, 1) => &[],
            (None, 2) => &[Part::Train, Part::Test],
            (None, 3) => &[Part::Train, Part::Validation, Part::Test],
            _ => continue,
        };
        for (role, arrays) in [(Role::Pixels, pixels), (Role::Labels, labels)] {
            for (place, array) in arrays.into_iter().enumerate() {
                array.role = Some(role);
                array.part = parts.get(place).copied().or(named_part);
            }
        }
    }
}

/// Lets a file's name give the split, where none of its arrays has one.
fn name_by_file(candidates: &mut [Candidate]) {
    for same_file in candidates.chunk_by_mut(|one, next| one.file == next.file) {
        if same_file.iter().all(|array| array.part.is_none()) {
            let part = Words::of_file(&same_file[0].file).part();
            same_file.iter_mut().for_each(|array| array.part = part);
        }
    }
}

/// Joins the arrays of `data_batch_1`, `data_batch_2` and so on, as CIFAR comes.
fn join_batches(arrays: Vec<Array>) -> Vec<Array> {
    let is_batch = |array: &Array| {
        file_name(Path::new(&array.file)).starts_with("data_batch_") && !array.shape.is_empty()
    };
    let (mut batches, mut others): (Vec<Array>, Vec<Array>) =
        arrays.into_iter().partition(is_batch);
    batches.sort_by(|one, other| (&one.name, &one.file).cmp(&(&other.name, &other.file)));
    let mut joined: Vec<Array> = Vec::new();
    for batch in batches {
        match joined.pop_if(|last| last.name == batch.name && last.shape[1..] == batch.shape[1..]) {
            Some(last) => joined.push(last.concatenated(batch)),
            None => joined.push(batch),
        }
    }
    joined.append(&mut others);
    joined
}

/// One line for each array, with its shape.
fn listing(arrays: &[Array]) -> String {
    const SHOWN: usize = 30;
    let is_one_file = arrays.iter().all(|array| array.file == arrays[0].file);
    let line = |array: &Array| {
        let name =
            if is_one_file && !array.name.is_empty() { array.name.clone() } else { array.title() };
        format!("\n  {name} {:?}", array.shape)
    };
    let lines: String = arrays.iter().take(SHOWN).map(line).collect();
    match arrays.len() {
        0 => " no arrays".into(),
        1..=SHOWN => lines,
        count => format!("{lines}\n  and {} more", count - SHOWN),
    }
}
