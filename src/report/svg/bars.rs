//! Level bars, each under its own label, so that long names fit a narrow page.

use super::canvas::{Canvas, Slot};
use super::figure::Plot;
use super::look::{Look, Paint};
use super::scale::{Scale, largest};
use super::text::{LABEL, NOTE, STRONG};

const BAR_HEIGHT: f64 = 11.0;
const ROW_PITCH: f64 = 36.0;

pub struct Bars(pub Vec<Bar>);

pub struct Bar {
    pub look: Look,
    pub label: String,
    pub value: String,
    pub segments: Vec<Segment>,
    pub interval: Option<(f64, f64)>,
    /// Under the bar.
    pub note: String,
}

pub struct Segment {
    pub length: f64,
    pub paint: Paint,
    pub tip: String,
}

/// Two rankings side by side, each on its own scale, with a line from each bar to its twin.
pub struct LinkedBars {
    pub headings: [String; 2],
    /// Bars without notes, so that rows are evenly spaced.
    pub sides: [Bars; 2],
    pub links: Vec<Link>,
}

pub struct Link {
    pub rows: [usize; 2],
    pub look: Look,
    pub emphasised: bool,
}

impl Plot for Bars {
    fn draw(&self, canvas: &mut Canvas, slot: Slot) -> f64 {
        self.draw_spaced(canvas, slot, self.label_height(slot))
    }
}

impl Bars {
    /// What the longest label takes beyond one line.
    fn label_height(&self, slot: Slot) -> f64 {
        let lines = self.0.iter().map(|bar| bar.label_lines(slot).len().saturating_sub(1));
        lines.max().unwrap_or(0) as f64 * LABEL.line_height()
    }

    fn draw_spaced(&self, canvas: &mut Canvas, slot: Slot, label_height: f64) -> f64 {
        let longest = largest(self.0.iter().map(Bar::extent));
        let values = largest(self.0.iter().map(|bar| STRONG.width(&bar.value)));
        let scale = Scale::new((0.0, longest), (slot.left, slot.right - values - 6.0));
        self.0
            .iter()
            .fold(slot.top, |top, bar| bar.draw(canvas, slot.at(top + label_height), scale))
    }
}

impl Bar {
    fn extent(&self) -> f64 {
        let length: f64 = self.segments.iter().map(|segment| segment.length).sum();
        self.interval.map_or(length, |(_, high)| high.max(length))
    }

    fn label_lines(&self, slot: Slot) -> Vec<String> {
        LABEL.wrap(&self.label, slot.width() - 15.0)
    }

    /// A label of several lines grows upwards.
    fn draw(&self, canvas: &mut Canvas, slot: Slot, scale: Scale) -> f64 {
        let baseline = slot.top + 12.0;
        canvas.marker((slot.left + 5.0, baseline - 4.0), self.look);
        for (above, line) in self.label_lines(slot).iter().rev().enumerate().rev() {
            let y = baseline - above as f64 * LABEL.line_height();
            canvas.text((slot.left + 15.0, y), LABEL, line);
        }

        let top = baseline + 5.0;
        let mut start = 0.0;
        for segment in self.segments.iter().filter(|segment| segment.length > 0.0) {
            let (left, right) = (scale.at(start), scale.at(start + segment.length));
            let area = Slot { left, right: right.max(left + 0.5), top };
            canvas.rectangle(area, BAR_HEIGHT).paint(segment.paint).tip(&segment.tip);
            start += segment.length;
        }
        if let Some((low, high)) = self.interval.filter(|(low, high)| low < high) {
            let y = top + BAR_HEIGHT / 2.0;
            canvas.whisker((scale.at(low), y), (scale.at(high), y)).class("ink");
        }
        canvas.text((scale.at(self.extent()) + 5.0, top + BAR_HEIGHT - 1.0), STRONG, &self.value);
        let below = canvas.paragraph(slot.at(top + BAR_HEIGHT + 2.0), NOTE, &self.note);
        below + ROW_PITCH - 19.0 - BAR_HEIGHT
    }
}

impl Plot for LinkedBars {
    fn draw(&self, canvas: &mut Canvas, slot: Slot) -> f64 {
        let gap = (slot.width() * 0.1).round();
        let first = Slot { right: slot.middle() - gap / 2.0, ..slot };
        let slots = [first, Slot { left: first.right + gap, ..slot }];
        let headings = slots.iter().zip(&self.headings);
        let top = 4.0 + largest(headings.map(|(&slot, text)| canvas.paragraph(slot, NOTE, text)));
        let labels = largest(self.sides.iter().map(|bars| bars.label_height(first)));
        for link in &self.links {
            let [from, to] =
                link.rows.map(|row| top + labels + 8.0 + row as f64 * (ROW_PITCH + labels));
            let line = canvas.line([(slots[0].right + 5.0, from), (slots[1].left - 5.0, to)]);
            match link.emphasised {
                true => line.class("series").set("stroke", link.look.colour),
                false => line.class("axis"),
            };
        }
        let sides = slots.iter().zip(&self.sides);
        largest(sides.map(|(slot, bars)| bars.draw_spaced(canvas, slot.at(top), labels)))
    }
}
