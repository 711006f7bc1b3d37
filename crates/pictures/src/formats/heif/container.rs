//! A HEIF file's table of contents: its items, their properties, and where their bytes are.

use std::io::{Read, Seek};

use mp4_atom::{Any, Atom, Header, Idat, Iinf, Iloc, Iprp, Iref, Meta, Pitm, ReadAtom, ReadFrom};

use crate::flaw::{Flaw, Parsed};
use crate::refuse;

/// A picture, a tile of one, or other data, by its number in the file.
pub(super) type Item = u32;

pub(super) struct Container {
    meta: Meta,
    /// The picture that the file is for. Thumbnails and depth maps are others.
    pub primary: Item,
}

impl Container {
    pub fn read(mut file: impl Read + Seek, format: &str) -> Parsed<Self> {
        while let Some(header) = Option::<Header>::read_from(&mut file)? {
            if header.kind == Meta::KIND {
                let meta = Meta::read_atom(&header, &mut file)?;
                let Some(primary) = meta.get::<Pitm>().map(|pitm| pitm.item_id) else { break };
                return Ok(Self { meta, primary });
            }
            // A box with no size is the last.
            let Some(size) = header.size.and_then(|size| size.try_into().ok()) else { break };
            file.seek_relative(size).map_err(|_| Flaw::truncated())?;
        }
        refuse!(
            "is in the {format} format, but holds no still picture; copy it again, or save one \
             of its frames as JPEG"
        )
    }

    /// Four letters, such as `hvc1` or `grid`.
    pub fn kind(&self, item: Item) -> Option<[u8; 4]> {
        let infos = &self.meta.get::<Iinf>()?.item_infos;
        infos.iter().find(|info| info.item_id == item)?.item_type.map(Into::into)
    }

    /// In the order in which they apply.
    pub fn properties(&self, item: Item) -> impl Iterator<Item = &Any> {
        self.meta.get::<Iprp>().into_iter().flat_map(move |all| {
            let lists = all.ipma.iter().flat_map(|ipma| &ipma.item_properties);
            lists
                .filter(move |list| list.item_id == item)
                .flat_map(|list| &list.associations)
                .filter_map(|one| {
                    all.ipco.properties.get(usize::from(one.property_index).checked_sub(1)?)
                })
        })
    }

    pub fn size(&self, item: Item) -> Parsed<(u32, u32)> {
        let size = self.properties(item).find_map(|property| match property {
            Any::Ispe(size) => Some((size.width, size.height)),
            _ => None,
        });
        size.ok_or_else(|| Flaw::damaged("it does not state its size"))
    }

    /// The references of one kind, each from an item to another.
    pub fn references(&self, kind: &[u8; 4]) -> impl Iterator<Item = (Item, Item)> {
        let all = self.meta.get::<Iref>().into_iter().flat_map(|iref| &iref.references);
        all.filter(move |reference| reference.reference_type == kind.into()).flat_map(|reference| {
            reference.to_item_ids.iter().map(|&to| (reference.from_item_id, to))
        })
    }

    /// The items that a grid is made of, row by row.
    pub fn tiles(&self, grid: Item) -> impl Iterator<Item = Item> {
        self.references(b"dimg").filter(move |&(from, _)| from == grid).map(|(_, tile)| tile)
    }

    /// The grey picture that is the primary one's opacity.
    pub fn opacity(&self) -> Option<Item> {
        const NAMES: [&str; 2] =
            ["urn:mpeg:mpegB:cicp:systems:auxiliary:alpha", "urn:mpeg:hevc:2015:auxid:1"];
        let is_opacity = |property: &Any| matches!(property, Any::Auxc(role) if NAMES.contains(&&*role.aux_type));
        self.references(b"auxl")
            .find(|&(from, to)| to == self.primary && self.properties(from).any(is_opacity))
            .map(|(from, _)| from)
    }

    pub fn data(&self, item: Item, file: &[u8]) -> Parsed<Vec<u8>> {
        let missing = || Flaw::damaged("a part of its picture is missing");
        let locations = &self.meta.get::<Iloc>().ok_or_else(missing)?.item_locations;
        let location = locations.iter().find(|one| one.item_id == item).ok_or_else(missing)?;
        let source = match location.construction_method {
            0 => file,
            1 => &self.meta.get::<Idat>().ok_or_else(missing)?.data,
            _ => return Err(missing()),
        };
        let mut data = Vec::new();
        for extent in &location.extents {
            let start = location.base_offset.saturating_add(extent.offset);
            let part = source.get(start as usize..).and_then(|rest| match extent.length {
                0 => Some(rest),
                length => rest.get(..length as usize),
            });
            let part = part.filter(|part| data.len() + part.len() <= source.len());
            data.extend_from_slice(part.ok_or_else(Flaw::truncated)?);
        }
        if data.is_empty() { Err(missing()) } else { Ok(data) }
    }
}

impl From<mp4_atom::Error> for Flaw {
    fn from(error: mp4_atom::Error) -> Self {
        match error {
            mp4_atom::Error::Io(error) => error.into(),
            mp4_atom::Error::OutOfBounds | mp4_atom::Error::UnexpectedEof => Self::truncated(),
            other => Self::damaged(other),
        }
    }
}
