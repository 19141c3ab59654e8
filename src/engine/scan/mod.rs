//! Reads an input partition in pieces, and applies the plan's steps: filter, salt, explode, concat.

mod hot_set;
mod salt;

use std::sync::Arc;

use anyhow::Result;
use arrow_array::{Array, ArrayRef, BooleanArray, Int32Array, RecordBatch};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;
use arrow_select::filter::FilterBuilder;

use self::hot_set::HotSet;
use self::salt::draw_salts;
use crate::kernel::BATCH;
use crate::plan::{KeyFilter, Query, Salting, Step};
use crate::spark::{Side, key};

/// Few enough that a piece stays in the L2 cache from one step to the next.
const PIECE_ROWS: usize = 8 * BATCH;

/// How one side of a join is read.
pub struct Scan {
    keys: Vec<(usize, DataType)>,
    /// The table's columns that survive pruning.
    pub carried: Vec<usize>,
    pub steps: Vec<Step>,
    /// For each step that singles out keys.
    hot_sets: Vec<Option<HotSet>>,
}

/// Some rows on their way from a scan to a join.
#[derive(Clone)]
pub struct Piece {
    pub rows: usize,
    /// In Spark's order, a salt last.
    pub keys: Vec<ArrayRef>,
    /// Those of [`Scan::carried`].
    pub columns: Vec<ArrayRef>,
}

type Consumer<'a> = &'a mut dyn FnMut(Piece) -> Result<()>;

impl Scan {
    pub fn new(query: &Query, side: Side, steps: &[Step]) -> Result<Self> {
        let hot_set = |step: &Step| match step {
            Step::Filter(KeyFilter::Hot(keys) | KeyFilter::Cold(keys))
            | Step::Salt(Salting { only: Some(keys), .. })
            | Step::Explode(Salting { only: Some(keys), .. }) => HotSet::new(keys).map(Some),
            _ => Ok(None),
        };
        Ok(Scan {
            keys: query.keys.iter().map(|key| (key.columns[side], key.data_type.clone())).collect(),
            carried: query.carried_columns(side),
            steps: steps.to_vec(),
            hot_sets: steps.iter().map(hot_set).collect::<Result<_>>()?,
        })
    }

    /// Whether no row with a null key is wanted. The consumer of the pieces drops any that remain,
    /// which costs it less than copying the others would here.
    pub fn drops_null_keys(&self) -> bool {
        let drops = |step| !matches!(step, &KeyFilter::Null);
        self.steps.iter().any(|step| matches!(step, Step::Filter(filter) if drops(filter)))
    }

    fn salting(&self) -> Option<&Salting> {
        self.steps.iter().find_map(|step| match step {
            Step::Salt(salting) | Step::Explode(salting) => Some(salting),
            _ => None,
        })
    }

    pub fn is_salted(&self) -> bool {
        self.salting().is_some()
    }

    /// The most bytes that concatenating the salt adds to a key, if the steps do that.
    pub fn salt_suffix_bytes(&self) -> Option<usize> {
        let salting = self.salting().filter(|_| self.concatenates_key())?;
        Some(format!("_{}", salting.salts.saturating_sub(1)).len())
    }

    pub fn concatenates_key(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::ConcatKey))
    }

    /// The most rows that one input row can become.
    pub fn copies(&self) -> usize {
        let copies = |step: &Step| if let Step::Explode(by) = step { by.salts as usize } else { 1 };
        self.steps.iter().map(copies).product()
    }

    /// The columns that Spark would shuffle: those carried, and any key that the steps added.
    pub fn shuffled_columns<'a>(&self, piece: &'a Piece) -> impl Iterator<Item = &'a ArrayRef> {
        piece.columns.iter().chain(piece.keys.last().filter(|_| self.is_salted()))
    }

    /// Gives `consume` the rows of input partition number `index`.
    pub fn read(&self, partition: &[RecordBatch], index: usize, consume: Consumer) -> Result<()> {
        let mut row_id = (index as u64) << 40;
        for chunk in partition {
            for start in (0..chunk.num_rows()).step_by(PIECE_ROWS) {
                let rows = PIECE_ROWS.min(chunk.num_rows() - start);
                let column = |index: usize| chunk.column(index).slice(start, rows);
                let keys = self.keys.iter().map(|(index, to)| key::canonical(&column(*index), to));
                let piece = Piece {
                    rows,
                    keys: keys.collect::<Result<_>>()?,
                    columns: self.carried.iter().map(|&index| column(index)).collect(),
                };
                self.apply(0, piece, row_id, consume)?;
                row_id += rows as u64;
            }
        }
        Ok(())
    }

    fn apply(&self, step: usize, piece: Piece, row_id: u64, consume: Consumer) -> Result<()> {
        if piece.rows == 0 {
            return Ok(());
        }
        let Some(action) = self.steps.get(step) else { return consume(piece) };
        let mut next = |piece| self.apply(step + 1, piece, row_id, consume);
        let hot = self.hot_sets[step].as_ref().map(|set| set.contains(&piece.keys));
        match (action, hot) {
            (Step::Filter(KeyFilter::Null), _) => match piece.key_nulls() {
                Some(nulls) => next(piece.filter(!nulls.inner())?),
                None => Ok(()),
            },
            (Step::Filter(KeyFilter::Hot(_)), Some(hot)) => next(piece.filter(hot)?),
            (Step::Filter(KeyFilter::Cold(_)), Some(hot)) => next(piece.filter(!&hot)?),
            (Step::Filter(_), _) => next(piece),
            (Step::Salt(salting), hot) => {
                let salts = draw_salts(salting, row_id, piece.rows, hot);
                next(piece.with_salts(salts))
            }
            (Step::Explode(salting), hot) => {
                let copied = hot.map_or_else(|| Ok(piece.clone()), |hot| piece.filter(hot))?;
                next(piece.with_salt(0))?;
                (1..salting.salts).try_for_each(|salt| next(copied.clone().with_salt(salt)))
            }
            (Step::ConcatKey, _) => {
                next(Piece { keys: vec![key::concat_salt(&piece.keys)?], ..piece })
            }
        }
    }
}

impl Piece {
    /// Marks the rows in which any key column is null, if there are any.
    pub fn key_nulls(&self) -> Option<NullBuffer> {
        let union = |all: Option<_>, key: &ArrayRef| NullBuffer::union(all.as_ref(), key.nulls());
        self.keys.iter().fold(None, union).filter(|nulls| nulls.null_count() > 0)
    }

    pub fn filter(&self, keep: BooleanBuffer) -> Result<Piece> {
        let filter = FilterBuilder::new(&BooleanArray::new(keep, None)).optimize().build();
        let filtered = |columns: &[ArrayRef]| -> Result<Vec<_>, _> {
            columns.iter().map(|column| filter.filter(column)).collect()
        };
        Ok(Piece {
            rows: filter.count(),
            keys: filtered(&self.keys)?,
            columns: filtered(&self.columns)?,
        })
    }

    fn with_salt(self, salt: u32) -> Piece {
        let salts = vec![salt as i32; self.rows];
        self.with_salts(salts)
    }

    fn with_salts(mut self, salts: Vec<i32>) -> Piece {
        self.keys.push(Arc::new(Int32Array::from(salts)));
        self
    }
}
