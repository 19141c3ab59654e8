//! Looks up a batch of keys.
//!
//! Each step runs over the whole batch before the next, so that its cache misses overlap and its
//! arithmetic vectorises. No branch depends on whether a key is found.

use std::hint::select_unpredictable;

use multiversion::multiversion;

use super::addressing::{Addressing, SlotList, address};
use super::tags::{Stop, TagView};
use super::{CACHED_BYTES, Group, HashTable, LOOKAHEAD, Slots};
use crate::kernel::gather::positions;
use crate::kernel::matches::{MISS, Matches};
use crate::kernel::prefetch::{prefetch, prefetch_words};
use crate::kernel::shape::{Width, with_width};
use crate::kernel::{BATCH, Shape};

impl HashTable {
    /// Finds the rows for up to [`BATCH`] keys, given as a column for each key word.
    pub fn find(&self, keys: &[&[u64]], matches: &mut Matches) {
        let len = keys[0].len();
        let (mut slots, mut tags) = ([0; BATCH + LOOKAHEAD], [0; BATCH]);
        address(self.slots.addressing, keys, &mut slots, &mut tags);
        let found = &mut matches.first[..len];
        match self.slots.addressing {
            Addressing::Direct { .. } => self.slots.find_direct(&slots[..len], found),
            Addressing::Hashed { .. } => {
                first_stops(self.slots.tags.view(), &mut slots, &tags, found);
                with_width!(keys.len(), [1, 2, 3, 4, 5, 6], |key_width| {
                    self.slots.confirm(keys, key_width, &slots, &tags, found)
                });
            }
        }
        matches.single = self.grouped.is_none();
        if let Some(grouped) = &self.grouped {
            self.slots.read_groups(len, matches);
            prefetch_rows(grouped, self.width, &matches.first[..len]);
        }
    }
}

impl Slots {
    fn find_direct(&self, slots: &[u32], found: &mut [u32]) {
        let tags = self.tags.view();
        if self.used == tags.last_slot() as usize {
            miss_at(tags.last_slot(), slots, found);
        } else {
            for (found, &slot) in found.iter_mut().zip(slots) {
                *found = select_unpredictable(tags.is_used(slot as usize), slot, MISS);
            }
        }
        if self.shape.words > self.shape.key_words {
            prefetch_rows(&self.words, self.shape.words, found);
        }
    }

    /// Compares the keys of the slots in `found`, and searches on for the few that differ.
    #[inline(never)]
    fn confirm(
        &self,
        keys: &[&[u64]],
        key_width: impl Width,
        slots: &SlotList,
        tags: &[u8; BATCH],
        found: &mut [u32],
    ) {
        let (words, stride, keys) = (&*self.words, self.shape.words, &keys[..key_width.get()]);
        let differs = |row: usize, slot: u32| {
            let start = slot as usize * stride;
            let pairs = words[start..start + key_width.get()].iter().zip(keys);
            pairs.fold(0, |bits, (word, key)| bits | (word ^ key[row])) != 0
        };
        let mut differing = [false; BATCH];
        let differing = &mut differing[..found.len()];
        let fetch = |slot: u32| prefetch_words(words, slot as usize * stride, stride);
        visit_ahead(slots, self.words.bytes(), fetch, differing, differs);
        clear_misses(differing, found);

        let (tag_view, mut undecided) = (self.tags.view(), [0; BATCH]);
        let mut count = positions(differing, |differs| differs, &mut undecided).len();
        while count > 0 {
            for &row in &undecided[..count] {
                let stop = tag_view.step_after(found[row as usize], tags[row as usize]);
                found[row as usize] = select_unpredictable(stop.is_vacant, MISS, stop.slot);
                fetch(select_unpredictable(stop.is_vacant, 0, stop.slot));
            }
            for retry in 0..std::mem::take(&mut count) {
                let row = undecided[retry] as usize;
                let is_miss = found[row] == MISS;
                undecided[count] = row as u32;
                let slot = select_unpredictable(is_miss, 0, found[row]);
                count += usize::from(!is_miss & differs(row, slot));
            }
        }
    }

    /// Replaces each slot that was found by the rows that it points to.
    fn read_groups(&self, len: usize, matches: &mut Matches) {
        let (slots, Shape { key_words, words }) = (&*self.words, self.shape);
        for (first, count) in matches.first[..len].iter_mut().zip(&mut matches.count) {
            let is_miss = *first == MISS;
            let slot = select_unpredictable(is_miss, 0, *first as usize);
            let group = Group(slots[slot * words + key_words]);
            *first = select_unpredictable(is_miss, MISS, group.first());
            *count = group.count();
        }
    }
}

/// Takes the first step of each search. A miss gets slot 0 in `slots`, which is cheap to look at.
#[multiversion(targets = "simd")]
fn first_stops(view: TagView, slots: &mut SlotList, tags: &[u8; BATCH], found: &mut [u32]) {
    let mut windows = [0; BATCH];
    let windows = &mut windows[..found.len()];
    let fetch = |slot: u32| prefetch(view.0, slot as usize);
    visit_ahead(slots, view.0.len(), fetch, windows, |_, slot| view.window(slot));
    for (((slot, found), &window), &tag) in slots.iter_mut().zip(found).zip(&*windows).zip(tags) {
        let stop = Stop::within(window, *slot, tag, view.last_slot());
        *found = if stop.is_vacant { MISS } else { stop.slot };
        *slot = if stop.is_vacant { 0 } else { stop.slot };
    }
}

/// Fills `out` from a buffer of `bytes` bytes, fetching ahead unless a cache holds it.
#[inline(always)]
fn visit_ahead<T>(
    slots: &SlotList,
    bytes: usize,
    fetch: impl Fn(u32),
    out: &mut [T],
    visit: impl Fn(usize, u32) -> T,
) {
    let rows = out.iter_mut().zip(slots).enumerate();
    if bytes <= CACHED_BYTES {
        return rows.for_each(|(row, (out, &slot))| *out = visit(row, slot));
    }
    slots[..LOOKAHEAD].iter().for_each(|&slot| fetch(slot));
    for ((row, (out, &slot)), &ahead) in rows.zip(&slots[LOOKAHEAD..]) {
        fetch(ahead);
        *out = visit(row, slot);
    }
}

/// Starts loading rows that were found without being read.
fn prefetch_rows(words: &[u64], width: usize, found: &[u32]) {
    if size_of_val(words) > CACHED_BYTES {
        for &row in found {
            let row = select_unpredictable(row == MISS, 0, row as usize);
            prefetch_words(words, row * width, width);
        }
    }
}

#[multiversion(targets = "simd")]
fn clear_misses(flags: &mut [bool], found: &[u32]) {
    flags.iter_mut().zip(found).for_each(|(flag, &found)| *flag &= found != MISS);
}

#[multiversion(targets = "simd")]
fn miss_at(vacant: u32, slots: &[u32], found: &mut [u32]) {
    for (found, &slot) in found.iter_mut().zip(slots) {
        *found = if slot == vacant { MISS } else { slot };
    }
}
