//! From values to pixels, and round numbers to mark on the way.

#[derive(Clone, Copy)]
pub struct Scale {
    values: (f64, f64),
    pixels: (f64, f64),
}

impl Scale {
    pub fn new(values: (f64, f64), pixels: (f64, f64)) -> Self {
        Scale { values, pixels }
    }

    pub fn at(self, value: f64) -> f64 {
        let share = (value - self.values.0) / (self.values.1 - self.values.0);
        let share = if share.is_finite() { share.clamp(0.0, 1.0) } else { 0.0 };
        self.pixels.0 + share * (self.pixels.1 - self.pixels.0)
    }
}

/// Round numbers from zero to the first one at or above `largest`, in at most `steps` steps.
pub fn round_ticks(largest: f64, steps: usize) -> Vec<f64> {
    let largest = if largest.is_normal() && largest > 0.0 { largest } else { 1.0 };
    let smallest_step = largest / steps as f64;
    let unit = 10f64.powf(smallest_step.log10().floor());
    let multiple = [1.0, 2.0, 2.5, 5.0].into_iter().find(|it| it * unit >= smallest_step);
    let step = multiple.unwrap_or(10.0) * unit;
    (0..=(largest / step).ceil() as usize).map(|index| index as f64 * step).collect()
}

pub fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(0.0, f64::max)
}
