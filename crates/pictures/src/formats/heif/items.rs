//! Decoding one of a HEIF file's pictures, whether it is stored whole or as a grid of tiles.

use mp4_atom::{Any, Colr};

use super::container::{Container, Item};
use super::planes::Planes;
use super::{av1, hevc};
use crate::flaw::{Flaw, Parsed};
use crate::formats::reader::{shape_of, unsupported};
use crate::formats::ycbcr::Coding;
use crate::turn::Turn;

pub(super) struct Items<'a> {
    pub container: &'a Container,
    pub file: &'a [u8],
    pub is_to_be_shrunk: bool,
}

impl Items<'_> {
    /// A picture of the size that `item` states.
    pub fn decode(&self, item: Item, turn: &mut Turn) -> Parsed<Planes> {
        let (width, height) = self.container.size(item)?;
        let (tiles, columns) = self.grid(item)?;
        let tile_size = self.container.size(tiles[0])?;
        let covers =
            |whole: u32, tile: u32, count| tile > 0 && whole.div_ceil(tile) as usize <= count;
        if !covers(width, tile_size.0, columns)
            || !covers(height, tile_size.1, tiles.len() / columns)
        {
            return Err(Flaw::damaged("its tiles do not cover it"));
        }
        let (whole, tile) =
            (shape_of(width, height, true), shape_of(tile_size.0, tile_size.1, true));
        // A codec works on several copies of its tile, in 16 bits.
        let needed = (whole.len() as u64).saturating_add((tile.len() as u64).saturating_mul(8));
        turn.admit(whole, needed)?;

        let mut canvas = None;
        for (place, &one) in tiles.iter().enumerate() {
            let (left, top) = (place % columns * tile.width, place / columns * tile.height);
            if left < whole.width && top < whole.height {
                let planes = self.coded(one, tile_size)?;
                let canvas = canvas.get_or_insert_with(|| planes.canvas(whole.width, whole.height));
                canvas.paste(&planes, left, top)?;
            }
        }
        let planes = canvas.ok_or_else(Flaw::truncated)?;
        let stated = self.stated_coding(item).or_else(|| self.stated_coding(tiles[0]));
        Ok(Planes { coding: stated.unwrap_or(planes.coding), ..planes })
    }

    /// The tiles, and how many are in a row. A picture that is stored whole is its own one tile.
    fn grid(&self, item: Item) -> Parsed<(Vec<Item>, usize)> {
        if self.container.kind(item) != Some(*b"grid") {
            return Ok((vec![item], 1));
        }
        let tiles: Vec<Item> = self.container.tiles(item).collect();
        let count = |stored: u8| usize::from(stored) + 1;
        match self.container.data(item, self.file)?[..] {
            [_, _, rows, columns, ..] if count(rows) * count(columns) == tiles.len() => {
                Ok((tiles, count(columns)))
            }
            _ => Err(Flaw::damaged("its grid does not match its tiles")),
        }
    }

    fn coded(&self, item: Item, (width, height): (u32, u32)) -> Parsed<Planes> {
        let data = || self.container.data(item, self.file);
        let planes = self.container.properties(item).find_map(|property| match property {
            Any::Hvcc(settings) => Some(data().and_then(|data| hevc::decode(settings, &data))),
            Any::Av1c(_) => Some(data().and_then(|data| {
                av1::decode(data, width.saturating_mul(height), self.is_to_be_shrunk)
            })),
            _ => None,
        });
        let planes = planes.ok_or_else(|| unsupported("its picture is neither HEVC nor AV1"))??;
        if planes.width < width as usize || planes.height < height as usize {
            return Err(Flaw::damaged("its picture is smaller than it states"));
        }
        Ok(planes)
    }

    /// What the container says counts above what the codec's own data does.
    fn stated_coding(&self, item: Item) -> Option<Coding> {
        self.container.properties(item).find_map(|property| match *property {
            Any::Colr(Colr::Nclx { matrix_coefficients, full_range_flag, .. }) => {
                Some(Coding { matrix: matrix_coefficients, is_full_range: full_range_flag })
            }
            _ => None,
        })
    }
}
