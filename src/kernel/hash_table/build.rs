//! Fills a hash table.

use std::ops::ControlFlow;

use anyhow::Result;

use super::home::{Home, find_homes};
use super::{Group, HashTable, LOOKAHEAD, Slots};
use crate::kernel::checksum::scramble;
use crate::kernel::gather::{Pick, Source, gather};
use crate::kernel::memory::Pool;
use crate::kernel::prefetch::prefetch;
use crate::kernel::shape::{Width, same_key, with_width, word_range};
use crate::kernel::{BATCH, Shape};

/// What to do with a row whose key is already in the table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Duplicates {
    Keep,
    /// For a join that only asks whether a key exists.
    Skip,
}

/// Rows with more words than this beside the key would leave too much room unused in vacant slots.
const MAX_SLOT_PAYLOAD: usize = 14;

impl HashTable {
    /// Builds a table of the rows in `runs`, of which there are at most [`MAX_ROWS`](crate::kernel::MAX_ROWS).
    pub fn build(
        runs: &[&[u64]],
        shape: Shape,
        duplicates: Duplicates,
        pool: &Pool,
    ) -> Result<Self> {
        let range = with_width!(shape.words, |width| word_range(runs, width, 0));
        let vacant = absent_word(runs, shape, range);
        let empty_slots = |words: usize| {
            let home = Home::choose(shape.rows(runs), shape.key_words, range, words);
            Slots::vacant(Shape { words, ..shape }, home, vacant, pool)
        };
        if shape.words - shape.key_words <= MAX_SLOT_PAYLOAD {
            let mut slots = empty_slots(shape.words)?;
            if slots.insert_rows(runs, duplicates).is_continue() {
                return Ok(HashTable { slots, grouped: None });
            }
        }
        let mut slots = empty_slots(shape.key_words + 1)?;
        let mut grouped = pool.take(shape.rows(runs) * shape.words)?;
        slots.group_rows(runs, shape.words, &mut grouped, pool)?;
        Ok(HashTable { slots, grouped: Some(grouped) })
    }
}

/// A word with which no key starts.
fn absent_word(runs: &[&[u64]], shape: Shape, (min, max): (i64, i64)) -> u64 {
    if let Some(outside) = max.checked_add(1).or(min.checked_sub(1)) {
        return outside as u64;
    }
    let is_present =
        |word: u64| runs.iter().any(|run| run.iter().step_by(shape.words).any(|&key| key == word));
    (1..).map(scramble).find(|&word| !is_present(word)).expect("rows are fewer than words")
}

impl Slots {
    fn vacant(shape: Shape, home: Home, vacant: u64, pool: &Pool) -> Result<Self> {
        let mut words = pool.take(home.slots() * shape.words)?;
        words.fill(vacant);
        Ok(Slots { words, shape, home, vacant })
    }

    /// Copies each row into its slot. Breaks off at a duplicate that must be kept.
    fn insert_rows(&mut self, runs: &[&[u64]], duplicates: Duplicates) -> ControlFlow<()> {
        with_width!(self.shape.words, |width| {
            self.visit(runs, width, |row, _, slot, is_new| {
                if is_new {
                    slot[..width.get()].copy_from_slice(row);
                } else if duplicates == Duplicates::Keep {
                    return ControlFlow::Break(());
                }
                ControlFlow::Continue(())
            })
        })
    }

    /// A counting sort of the rows by slot, with the slots as its counters.
    fn group_rows(
        &mut self,
        runs: &[&[u64]],
        width: usize,
        out: &mut [u64],
        pool: &Pool,
    ) -> Result<()> {
        let Shape { key_words, words: slot_words } = self.shape;
        let mut slot_of_row = pool.take((out.len() / width).div_ceil(2))?;
        let slot_of_row: &mut [u32] = bytemuck::cast_slice_mut(&mut slot_of_row);
        let mut rows_seen = 0;
        let _ = self.visit(runs, width, |row, index, slot, is_new| {
            if is_new {
                slot[..key_words].copy_from_slice(&row[..key_words]);
                slot[key_words] = 0;
            }
            slot[key_words] += 1;
            slot_of_row[rows_seen] = index;
            rows_seen += 1;
            ControlFlow::Continue(())
        });

        // Each group starts out at its end, and moves back as its rows arrive.
        let (slots, mut end) = (&mut *self.words, 0);
        for slot in slots.chunks_exact_mut(slot_words) {
            let count = if slot[0] == self.vacant { 0 } else { slot[key_words] as u32 };
            end += count;
            slot[key_words] = Group::new(end, count).0;
        }
        let group_word = |slot: u32| slot as usize * slot_words + key_words;
        let places = &mut slot_of_row[..rows_seen];
        for row in 0..places.len() {
            prefetch(slots, places.get(row + LOOKAHEAD).map_or(0, |&slot| group_word(slot)));
            let word = &mut slots[group_word(places[row])];
            places[row] = Group(*word).first() - 1;
            *word = Group::new(places[row], Group(*word).count()).0;
        }
        with_width!(width, |width| {
            let rows = runs.iter().flat_map(|run| run.chunks_exact(width.get()));
            rows.enumerate().for_each(|(index, row)| {
                prefetch(
                    out,
                    places.get(index + LOOKAHEAD).map_or(0, |&p| p as usize * width.get()),
                );
                width.row_mut(out, places[index] as usize).copy_from_slice(row);
            });
        });
        Ok(())
    }

    /// Calls `visit` with each row, the index and words of its key's slot, and whether that is vacant.
    #[inline(always)]
    fn visit(
        &mut self,
        runs: &[&[u64]],
        width: impl Width,
        mut visit: impl FnMut(&[u64], u32, &mut [u64], bool) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let Slots { shape, home, vacant, .. } = *self;
        let slots = &mut *self.words;
        let mut key_columns = vec![0; shape.key_words * BATCH];
        let mut homes = [0; BATCH + LOOKAHEAD];
        for batch in runs.iter().flat_map(|run| run.chunks(BATCH * width.get())) {
            let source = Source::Rows { words: batch, width: width.get() };
            let all = Pick::Range { start: 0, len: batch.len() / width.get() };
            let columns = key_columns.chunks_exact_mut(BATCH).enumerate();
            let keys: Vec<_> =
                columns.map(|(word, column)| gather(source, word, all, column)).collect();
            find_homes(home, &keys, &mut homes);
            homes[..LOOKAHEAD]
                .iter()
                .for_each(|&slot| prefetch(slots, slot as usize * shape.words));

            for (row, homes) in batch.chunks_exact(width.get()).zip(homes.windows(LOOKAHEAD + 1)) {
                prefetch(slots, homes[LOOKAHEAD] as usize * shape.words);
                let mut index = homes[0];
                loop {
                    let slot = shape.words.row_mut(slots, index as usize);
                    let is_new = slot[0] == vacant;
                    if is_new || (slot[0] == row[0] && same_key(shape.key_words, slot, row)) {
                        visit(row, index, slot, is_new)?;
                        break;
                    }
                    index = home.after(index);
                }
            }
        }
        ControlFlow::Continue(())
    }
}
