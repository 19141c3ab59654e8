//! Grouping that keeps the order of the results, so that a report follows its sweep.

use std::collections::HashMap;
use std::hash::Hash;

/// Groups in the order of their first members. No group is empty.
pub fn group_by<T: Copy, K: Eq + Hash>(items: &[T], key: impl Fn(T) -> K) -> Vec<Vec<T>> {
    let mut positions = HashMap::new();
    let mut groups: Vec<Vec<T>> = Vec::new();
    for &item in items {
        let position = *positions.entry(key(item)).or_insert(groups.len());
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push(item);
    }
    groups
}

pub fn filtered<T: Copy>(items: &[T], keep: impl Fn(T) -> bool) -> Vec<T> {
    items.iter().copied().filter(|&item| keep(item)).collect()
}

/// The different keys, in the order of their first appearance.
pub fn distinct<T: Copy, K: Eq + Hash>(items: &[T], key: impl Fn(T) -> K) -> Vec<K> {
    group_by(items, &key).iter().map(|group| key(group[0])).collect()
}

pub fn distinct_count<T: Copy, K: Eq + Hash>(items: &[T], key: impl Fn(T) -> K) -> usize {
    group_by(items, key).len()
}
