//! The rows that a key, a partition or a task brings to a join.

use std::iter::Sum;
use std::ops::{Add, AddAssign};

use serde::Serialize;

use crate::spark::{JoinType, Sides};

/// Rows in and rows out. Sums stop at `u64::MAX`, which a many-to-many key can reach.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Load {
    #[serde(flatten)]
    pub rows: Sides<u64>,
    pub output: u64,
}

impl Load {
    /// Of rows that all match each other.
    pub fn matching(rows: Sides<u64>, join_type: JoinType) -> Load {
        let output = match join_type {
            _ if rows.left == 0 || rows.right == 0 => return Load::unmatched(rows, join_type),
            JoinType::Semi => rows.left,
            JoinType::Anti => 0,
            _ => rows.left.saturating_mul(rows.right),
        };
        Load { rows, output }
    }

    /// Of rows that match nothing.
    pub fn unmatched(rows: Sides<u64>, join_type: JoinType) -> Load {
        let kept = Load::preserved(rows, join_type);
        Load { rows, output: kept.left.saturating_add(kept.right) }
    }

    /// Null keys reach a join only on a side whose unmatched rows are output.
    pub fn without_dropped_nulls(self, join_type: JoinType) -> Load {
        Load { rows: Load::preserved(self.rows, join_type), ..self }
    }

    fn preserved(rows: Sides<u64>, join_type: JoinType) -> Sides<u64> {
        Sides::from_fn(|side| if join_type.preserves(side) { rows[side] } else { 0 })
    }

    pub fn input(&self) -> u64 {
        self.rows.left.saturating_add(self.rows.right)
    }

    /// Rows in or rows out, whichever are more.
    pub fn weight(&self) -> u64 {
        self.input().max(self.output)
    }

    /// Part `index` of `parts` nearly equal ones, which add up to the whole.
    pub fn part(self, index: usize, parts: usize) -> Load {
        let (index, parts) = (index as u64, parts as u64);
        let part = |whole: u64| whole / parts + u64::from(index < whole % parts);
        Load { rows: self.rows.map(part), output: part(self.output) }
    }
}

impl Add for Load {
    type Output = Load;

    fn add(self, other: Load) -> Load {
        let rows = Sides::from_fn(|side| self.rows[side].saturating_add(other.rows[side]));
        Load { rows, output: self.output.saturating_add(other.output) }
    }
}

impl AddAssign for Load {
    fn add_assign(&mut self, other: Load) {
        *self = *self + other;
    }
}

impl Sum for Load {
    fn sum<I: Iterator<Item = Load>>(loads: I) -> Load {
        loads.fold(Load::default(), Load::add)
    }
}
