//! Line charts as SVG.

use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::Error;
use crate::axis::{Axis, Quantity};
use crate::text::thousands;

/// Plotters rounds to whole units, which makes curves jagged, so a pixel is drawn as many units.
const UNITS: u32 = 8;
/// A curve with no more points than this marks each with a dot.
const DOTTED_POINTS: usize = 25;
/// Readable on white. A page's style sheet replaces it in the dark.
const INK: RGBColor = RGBColor(82, 88, 99);
pub const GREY: RGBColor = RGBColor(148, 154, 165);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

/// The colour of a chart's `index`th curve. The first eight show on light and dark alike.
pub fn colour(index: usize) -> RGBColor {
    const PALETTE: [RGBColor; 8] = [
        RGBColor(59, 130, 246),
        RGBColor(234, 106, 28),
        RGBColor(16, 163, 127),
        RGBColor(192, 92, 224),
        RGBColor(202, 160, 16),
        RGBColor(229, 72, 110),
        RGBColor(34, 184, 207),
        RGBColor(150, 112, 84),
    ];
    PALETTE.get(index).copied().unwrap_or_else(|| {
        let (red, green, blue) = Palette99::pick(index).rgb();
        RGBColor(red, green, blue)
    })
}

pub struct Curve {
    label: String,
    colour: RGBColor,
    /// The lengths of a dash and of a gap, in pixels.
    dashes: Option<[u32; 2]>,
    /// A step, and the value there.
    points: Vec<(usize, f64)>,
}

impl Curve {
    pub fn new(label: &str, colour: RGBColor, points: impl Iterator<Item = (usize, f64)>) -> Self {
        Self {
            label: label.to_owned(),
            colour,
            dashes: None,
            points: points.filter(|(_, value)| value.is_finite()).collect(),
        }
    }

    /// In the `index`th pattern, so that curves differ in print, and to colour-blind eyes.
    pub fn dashed(self, index: usize) -> Self {
        const PATTERNS: [Option<[u32; 2]>; 5] =
            [None, Some([8, 4]), Some([2, 3]), Some([14, 3]), Some([4, 8])];
        Self { dashes: PATTERNS[index % PATTERNS.len()], ..self }
    }

    /// A line through these `places`, in this curve's colour and pattern.
    fn draw_line(&self, area: &Area, places: Vec<(i32, i32)>) -> Result<(), Error> {
        let style = self.colour.stroke_width(2 * UNITS);
        Ok(match self.dashes {
            Some([dash, gap]) => {
                area.draw(&DashedPathElement::new(places, dash * UNITS, gap * UNITS, style))
            }
            None => area.draw(&PathElement::new(places, style)),
        }?)
    }
}

/// Curves against the step.
pub struct Chart {
    quantity: Quantity,
    curves: Vec<Curve>,
    /// Where the horizontal axis ends.
    last_step: usize,
    marked_step: Option<usize>,
    /// What the horizontal axis counts.
    across: &'static str,
}

impl Chart {
    pub fn new(quantity: Quantity, last_step: usize, mut curves: Vec<Curve>) -> Self {
        curves.retain(|curve| !curve.points.is_empty());
        Self { quantity, curves, last_step, marked_step: None, across: "step" }
    }

    /// Draws a dashed line at `step`.
    pub fn marking(self, step: Option<usize>) -> Self {
        Self { marked_step: step, ..self }
    }

    /// With something else than steps along the horizontal axis.
    pub fn across(self, across: &'static str) -> Self {
        Self { across, ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.curves.is_empty()
    }

    /// An SVG with a plot of the given size in pixels, under its legend.
    pub fn svg(
        &self,
        width: u32,
        height: u32,
        background: Option<RGBColor>,
    ) -> Result<String, Error> {
        let legend = Legend::new(&self.curves, width);
        let height = height + legend.height();
        let mut svg = String::new();
        {
            let size = (width * UNITS, height * UNITS);
            let area = SVGBackend::with_string(&mut svg, size).into_drawing_area();
            if let Some(background) = background {
                area.fill(&background)?;
            }
            let (above, below) = area.split_vertically(legend.height() * UNITS);
            legend.draw(&above)?;
            self.draw(&below)?;
            area.present()?;
        }
        let size = |scale| format!(r#"width="{}" height="{}""#, width * scale, height * scale);
        Ok(svg.replacen(&size(UNITS), &size(1), 1))
    }

    fn draw(&self, area: &Area) -> Result<(), Error> {
        let points = || self.curves.iter().flat_map(|curve| &curve.points);
        let last_step =
            points().map(|&(step, _)| step).fold(self.last_step.max(1), usize::max) as f64;
        let values: Vec<f64> = points().map(|&(_, value)| value).collect();
        let axis = Axis::new(self.quantity, &values);

        let mut plot = ChartBuilder::on(area)
            .margin(8 * UNITS)
            .margin_right(24 * UNITS)
            .x_label_area_size(42 * UNITS)
            .y_label_area_size(68 * UNITS)
            .build_cartesian_2d(0.0..last_step, axis.range.clone())?;
        plot.configure_mesh()
            .disable_x_mesh()
            .max_light_lines(0)
            .bold_line_style(GREY.mix(0.25).stroke_width(UNITS))
            .axis_style(TRANSPARENT)
            .set_all_tick_mark_size(4 * UNITS)
            .label_style(text_style())
            .x_labels(last_step.min(5.0) as usize + 1)
            .x_label_formatter(&|&step| thousands(step.round() as usize))
            .x_desc(self.across)
            .y_labels(axis.ticks())
            .y_label_formatter(&|&position| axis.label(position))
            .y_desc(axis.title())
            .draw()?;

        if let Some(step) = self.marked_step {
            let ends = [axis.range.start, axis.range.end].map(|end| (step as f64, end));
            let style = GREY.stroke_width(UNITS);
            plot.draw_series(DashedLineSeries::new(ends, 4 * UNITS, 4 * UNITS, style))?;
        }
        for curve in &self.curves {
            let places =
                (curve.points.iter()).map(|&(step, value)| (step as f64, axis.position(value)));
            let (left, top) = area.get_base_pixel();
            let pixels = places.clone().map(|place| plot.backend_coord(&place));
            curve.draw_line(area, pixels.map(|(x, y)| (x - left, y - top)).collect())?;
            if curve.points.len() <= DOTTED_POINTS {
                plot.draw_series(
                    places.map(|at| Circle::new(at, 3 * UNITS, curve.colour.filled())),
                )?;
            }
        }
        Ok(())
    }
}

fn text_style() -> TextStyle<'static> {
    ("sans-serif", 17 * UNITS).into_font().color(&INK)
}

/// The curves' names, in columns above the plot. Plotters' own legend would cover the curves.
struct Legend<'a> {
    curves: &'a [Curve],
    column_width: u32,
    columns: u32,
}

impl<'a> Legend<'a> {
    const MARGIN: u32 = 12;
    const ROW: u32 = 20;
    const SWATCH: u32 = 32;
    /// The viewer chooses the font, so this is a generous guess at a letter's width.
    const LETTER: u32 = 8;

    fn new(curves: &'a [Curve], width: u32) -> Self {
        let longest = curves.iter().map(|curve| curve.label.len()).max().unwrap_or(0);
        let column_width = Self::SWATCH + 16 + Self::LETTER * longest as u32;
        Self { curves, column_width, columns: ((width - Self::MARGIN) / column_width).max(1) }
    }

    fn height(&self) -> u32 {
        Self::MARGIN + Self::ROW * (self.curves.len() as u32).div_ceil(self.columns)
    }

    fn draw(&self, area: &Area) -> Result<(), Error> {
        let style = text_style().pos(Pos::new(HPos::Left, VPos::Center));
        for (index, curve) in (0..).zip(self.curves) {
            let left = Self::MARGIN + index % self.columns * self.column_width;
            let middle = Self::MARGIN + index / self.columns * Self::ROW;
            let at = |offset: u32| (((left + offset) * UNITS) as i32, (middle * UNITS) as i32);
            curve.draw_line(area, vec![at(0), at(Self::SWATCH)])?;
            area.draw_text(&curve.label, &style, at(Self::SWATCH + 6))?;
        }
        Ok(())
    }
}
